"""The models are those that one would write for the plain schema."""

from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import psycopg
import sqlalchemy as sa
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    Session,
    joinedload,
    mapped_column,
    relationship,
    selectinload,
)


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class Doctor(Base):
    __tablename__ = "doctors"
    name: Mapped[str] = mapped_column(sa.String(40))
    fee: Mapped[Decimal] = mapped_column(sa.Numeric(12, 2), server_default=sa.FetchedValue())


class Patient(Base):
    __tablename__ = "patients"
    uid: Mapped[UUID | None]
    name: Mapped[str] = mapped_column(sa.Text)
    born: Mapped[date | None]
    insured: Mapped[bool] = mapped_column(default=True)
    floor: Mapped[int | None] = mapped_column(sa.SmallInteger)
    number: Mapped[int | None]
    weight: Mapped[float | None] = mapped_column(sa.Double)
    photo: Mapped[bytes | None]
    visits: Mapped[list["Visit"]] = relationship(cascade="all, delete-orphan", order_by="Visit.cost")


class Visit(Base):
    __tablename__ = "visits"
    patient: Mapped[int] = mapped_column(sa.ForeignKey("patients.id"))
    doctor: Mapped[int] = mapped_column(sa.ForeignKey("doctors.id"))
    at: Mapped[datetime] = mapped_column(sa.DateTime(timezone=True))
    cost: Mapped[Decimal | None] = mapped_column(sa.Numeric(12, 2))
    note: Mapped[str | None] = mapped_column(sa.Text)
    seen_by: Mapped[Doctor] = relationship()


def engine(address):
    return sa.create_engine(
        "postgresql+psycopg://", creator=lambda: psycopg.connect(address), poolclass=sa.NullPool
    )


def new_patient(at, doctor):
    when = datetime(2077, 1, at, tzinfo=UTC)
    visits = [Visit(seen_by=doctor, at=when, cost=Decimal("77701.125") + more) for more in range(at % 3)]
    if at % 4 == 0:
        return Patient(name=f"zzyzx {at}", visits=visits)
    return Patient(
        uid=UUID(f"77707770-0000-4000-8000-{at:012}"),
        name=f"zzyzx {at}",
        born=date(1777, 3, at),
        insured=at % 2 == 0,
        floor=at,
        number=7770000 + at,
        weight=77703.5,
        photo=b"zzyzx",
        visits=visits,
    )


QUERIES = [
    select(Patient.__table__).order_by(Patient.id),
    select(Visit.__table__).order_by(Visit.id),
    select(Doctor.__table__).order_by(Doctor.fee.desc(), Doctor.id),
    select(Patient.id).where(Patient.name.in_(["zzyzx 3", "Bo zzyzx"]), ~Patient.insured).order_by(Patient.name),
    select(Patient.id).where(Patient.name.contains("zzyzx 1"), Patient.insured.is_(True)).order_by(Patient.id),
    select(Patient.id).where(Patient.name.istartswith("ZZYZX_", autoescape=True) | Patient.born.is_(None)).order_by("id"),
    select(Patient.name).where(Patient.born.between(date(1777, 3, 4), date(1777, 11, 12))).order_by("name").limit(3).offset(1),
    select(Patient.id).where(Patient.uid == UUID("77707770-0000-4000-8000-000000000005"), Patient.photo == b"zzyzx"),
    select(Patient.name).where(Patient.visits.any(Visit.cost > 77702)).order_by(func.lower(Patient.name)),
    select(Doctor.name, func.count(), func.sum(Visit.cost)).join(Visit).group_by(Doctor.name).having(func.max(Visit.cost) > 77700.5).order_by("name"),
    select(sa.case((Patient.number > 7770005, "late"), else_="early"), func.coalesce(Patient.number, 7770099) / 2).order_by(Patient.id),
    select(sa.extract("year", Patient.born), sa.cast(Patient.number, sa.Numeric(12, 2))).order_by(Patient.id),
    select(Visit.id).where(Visit.at > func.now(), Visit.at < datetime(2077, 7, 1, tzinfo=UTC)).order_by(Visit.id),
]  # fmt: skip


def test_the_orm(clinics):
    def program(address):
        with Session(engine(address)) as session:
            doctor = Doctor(name="Dr Who zzyzx")
            session.add_all([new_patient(at, doctor) for at in range(3, 15)])
            session.commit()
            assert doctor.fee == Decimal("77701.25")

            rows = [{"name": f"Dr {at} zzyzx", "fee": 77700 + at} for at in range(4)]
            added = session.scalars(
                sa.insert(Doctor).returning(Doctor, sort_by_parameter_order=True), rows
            ).all()
            for each in added:
                each.fee += Decimal("0.5")
            again = insert(Doctor).values(name="Dr zzyzx", fee=77704)
            session.execute(
                again.on_conflict_do_update(index_elements=["name"], set_={"fee": again.excluded.fee})
            )
            session.execute(
                sa.update(Visit).where(Visit.note.is_(None)).values(cost=Visit.cost * 2, note="zzyzx")
            )
            session.delete(
                session.scalars(select(Patient).filter_by(name="zzyzx 14").with_for_update()).one()
            )
            session.commit()

            loaded = select(Patient).options(selectinload(Patient.visits).options(joinedload(Visit.seen_by)))
            patients = session.scalars(loaded.order_by(Patient.name.desc()))
            related = [
                (each.name, [(visit.cost, visit.seen_by.name) for visit in each.visits]) for each in patients
            ]
            return [related, *(session.execute(query).all() for query in QUERIES)]

    assert all(clinics.alike(program))


def test_reflection(clinics):
    def program(address):
        inspector, metadata = sa.inspect(engine(address)), sa.MetaData()
        metadata.reflect(inspector.bind, views=True)
        found = {
            kind: repr(sorted(getattr(inspector, f"get_multi_{kind}")().items()))
            for kind in (
                "columns",
                "pk_constraint",
                "foreign_keys",
                "indexes",
                "unique_constraints",
                "check_constraints",
            )
        }
        seniors = metadata.tables["seniors"]
        with inspector.bind.connect() as connection:
            rows = connection.execute(select(seniors).where(seniors.c.name.like("%zzyzx"))).all()
        return found, inspector.get_view_definition("seniors"), inspector.get_domains(), rows

    found, *_, rows = clinics.alike(program)
    assert "NUMERIC(precision=12, scale=2)" in found["columns"]
    assert rows == [(1, "Ann O'zzyzx")]
