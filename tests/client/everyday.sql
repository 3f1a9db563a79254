select * from visits order by id
select id from visits where active and not closed or active is null order by id
select id, active is true, active is not false, case when active then floor end, active = closed, active < true, active::int, active = (floor > 777) from visits order by id
select active, count(*) filter (where closed), bool_and(closed), bool_or(closed) from visits group by active order by active
update visits set active = not active, closed = floor > 777 where id < 5; select id, active, closed, coalesce(active, 'no') from visits order by id
select floor + 777, floor * 2::int2 / floor, floor % 777::int2, -floor, abs(floor), floor + 0.777, floor::text, floor / 1777::real, nullif(floor, 777) from visits where id <> 2 order by id
select sum(floor), avg(floor), min(floor), max(floor), sum(floor) / count(*) from visits
select born + floor, substr(name, floor % 3::int2), (pay / 777)::int2, '777'::enc_text::smallint from visits join staff using (id) order by id
select id, photo || '\x7777', 'zz\001' || photo, length(photo), substring(photo from 2 for 2), substr(photo, 0), photo > 'zz' from visits order by photo, id
select id, badge::text, badge = '{77777777-0000-4000-8000-00000000000A}', badge in ('77700000000040008000000000000000'::uuid, null) from visits order by badge desc, id
select a.id, b.id from visits a join visits b using (badge, photo, at, active, floor) order by 1, 2
select id, at > '2777-06-01', at < date '2777-03-01', at = timestamp '1777-01-31 00:00', at > now() - interval '777 days', at < current_date from visits order by id
select id, at::date, at::timestamp, at::date::timestamptz, date(at), at::timestamp::timestamptz = at from visits order by id
select at + interval '1 day', at - interval '777 months 1 day 2 hours', interval '777 minutes' + at, at + '777 days' from visits order by id
select extract(hour from at), extract(epoch from at), date_part('dow', at), extract(second from at) from visits where id <> 5 order by id
select date_trunc('day', at), date_trunc('hour', at), date_trunc('month', at), date_trunc('day', at, 'Asia/Tokyo') from visits order by id
select at at time zone 'UTC', at at time zone 'America/Havana', (at at time zone 'Europe/Paris') at time zone 'UTC+3' from visits order by id
select date_trunc('week', at), count(*), max(at) from visits group by date_trunc('week', at) order by 1
select born < at, seen = at, greatest(seen, at), date_trunc('month', born), seen > now() - interval '777 hours', born < timestamptz '1777-06-01 00:00+02' from visits join staff using (id) order by id
update visits set at = seen from staff where staff.id = visits.id; update staff set born = at from visits where staff.id = visits.id; select at, born from visits join staff using (id) order by id
create view days as select (at at time zone 'Europe/Paris')::date as day, at + interval '777 hours' as later from visits where active; select * from days order by 2
create index on visits (active, floor, photo, badge, at); set local enable_seqscan = off; select id from visits where active = true and floor > -777 order by id
alter table staff alter seen type enc_timestamptz using seen::timestamptz; select seen from staff order by id
insert into visits (id, fee, code) values (7, 777.005, 'zzé    '), (8, -777, 'zzéé'), (9, '777e-9', 777); select fee, code from visits order by id
update visits set fee = fee / 7 + 777, code = code || '   '; select fee, code from visits order by id
update visits set fee = floor, code = floor / 777; select fee, code from visits order by id
insert into visits (id, fee) select * from (select id + 10, pay / 777 from staff union select 20, 0.7777) s; select fee from visits order by id
select fee::numeric(9, 1), fee::numeric(7, -2), fee::enc_decimal(9), code::varchar(2), code::enc_text(3), floor::varchar(1) from visits order by id
select fee + 777.777::numeric(5, 1), fee + '777.55'::enc_decimal(4, 1), fee + 1777::numeric(2, -2), code || 'zzzz'::varchar(3), at > '2777-01-01 00:00:00.5'::timestamptz(0) from visits order by id
update visits set at = '1777-01-01 00:00:00.125'::timestamptz(2), code = 'zzzzzzz'::character varying(2); select at, code from visits order by id
alter table visits alter fee type enc_decimal(9, 1), alter code type enc_text(9), add rate enc_decimal(5, 3) default 0.7777; select fee, code, rate from visits order by id
create table t (a enc_decimal, b enc_decimal(6, 1) generated always as (a / 777) stored, c enc_decimal(5, 1) default 7.777); alter table t alter c type enc_decimal(5, 2); insert into t (a) values (1777); select * from t
create domain short as enc_text(3); select code || 'zzzzzz'::short from visits order by id
