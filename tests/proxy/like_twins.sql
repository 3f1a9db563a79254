-- sizes
create table e as select n::numeric a, +n b, n::numeric(12, 3) c, n::enc_decimal(12, 3) d, coalesce(n, pn) e, coalesce(n, 777::numeric(12, 2)) f from r; insert into e values (777.0055, 777.0055, 777.0055, 777.0055, 777.0055, 777.0055) returning *
create table e as select v::text a, text(v) b, nullif(v, 'zz') c, v::varchar(3) d from r; insert into e values ('zz-is-too-long', 'zz-is-too-long', 'zz-is-too-long', 'zz ') returning *
create view w as select n::numeric a, n::numeric(12, 3) b, v::text c, n::numeric(5, -1) d from r; table w
select distinct n::numeric(12, 1), v::text from r order by n::numeric(12, 1), v::text
with recursive q (k) as (select v::text from r union all select k || 'z' from q where length(k) < 6) table q
with recursive q (k) as (select n::numeric from r union all select k * 2 from q where k < 777) table q
with recursive q (k) as (select n from r union all select (k * 2)::numeric(12, 2) from q where k < 777) table q
-- padding
select x = pc, v = pc::text, v::text = pc, coalesce(x, pc), case when b then pc else x end from r
-- lists
select '2024-03-31 12:00' between ts and d, '2024-03-31 12:00' not between symmetric d and ts, '1.1' between f and g from r
select pts between ts and ptz, pts not between ts and ptz and true, pts between symmetric ptz and ts from r
select id from r where pts between ts and ptz and b or l in (g, 9007199254740992) or b
select 9007199254740777 between pl and g, l between 9007199254740993 and g, pl not in (g, 777) from r
select f in (1.1, i), f in (1.1, 2.5, g), f not in (1.1, 777), pl in (big, s), pl in (16777216::real, 777, i), big in (pl, 777) from r
select f in (1.1, (select 777)), f in (1.1, (select i)), (f, l) in ((1.1::real, 777), (g, g)), d in ('2024-03-31 12:00', ts) from r
select f = any (array[1.1, 777::real]), f = any (array[1.1, 777]), case f when '1.1' then 1 when g then 2 end k from r
select case l when 9007199254740993 then 'a' when g then 'b' else 'c' end k, x || case pl when big then 'zz' when 777 then 'b' end from r
select late <= ptz, late = ptz, ptz > late, nullif(ptz, ts), nullif(ptz, late), nullif(now(), ts) = now() from r
-- smallints
select s & s, s | ps, s # 777::int2, s & '777', s & 777, ~s, s >> 2, ps << 1, (s + 777::int2) << 14, s - -777::int2 from r
select s + (s & s) from r -- 22003
select s * -1::int2 from r -- 22003
-- assignments
update r set b = 777 -- 42804
insert into r (id, b) values (2, 777) -- 42804
prepare p0 (text) as update r set n = $1 -- 42804
update r set d = 777 -- 42804
update r set i = b -- 42804
insert into r (id, d, tz, ts, x, v) select id + 1, tz, d, tz, tz, b from r returning d, tz, ts, x, v
update r set (d, x) = (select tz, b) returning d, x
alter table r alter ts type enc_timestamptz, alter tz type enc_date, alter b type enc_text; select ts, tz, b from r
-- errors
select v = 777 from r -- 42883
select v in (777, 778) from r -- 42883
select n + interval '777 days' from r -- 42883
select ts > interval '777 days' from r -- 42883
update r set d = interval '777 days' -- 42804
select coalesce(v, 777) from r -- 42804
select (v = 'a') = 'zz' from r -- 22P02
select v in ('a') in ('zz') from r -- 22P02
select v is null = 'zz' from r -- 22P02
select coalesce(v = 'a', 'zz') from r -- 22P02
select (i > 1) = 777 from r -- 42883
select (i > 1) + 777 from r -- 42883
select pb = 'zz' from r -- 22P02
-- groups
select pi * 777, sum(n) > pi * 777 from r group by pi * 777
select pi * 777, sum(n) > pi * 777 from r group by 1 order by 1
select coalesce(pi, 777) k, sum(n) * coalesce(pi, 777) from r group by k having max(i) < coalesce(pi, 777) + 777
insert into r (id, i, l) select 2, pi + 777, sum(i) * (pi + 777) from r group by pi + 777 returning i, l
select x in (select px || 'zz' from r group by px || 'zz') from r
-- intervals
select ts + pi * interval '777 days', tz - interval '1 month' * i, d + i * interval '777 min', i * interval '1 day' + ptz from r
select ts > now() - pi * interval '777 days', tz < ptz + (pi + 777) * interval '1 hour', date '2777-01-31' + s * interval '1 day' from r
select ts + 777.7 * interval '1 mon 1 day 1 sec', ts - interval '777 months' / 9, tz + -interval '777 days', ts + '0.777' * interval '1 year' from r
select tz + make_interval(days => 777, secs => 1.5), d - make_interval(777, 1) from r
select (ptz + interval '777 days') - i * interval '1 hour', i * interval '1 hour' + (pts + interval '777 days') from r
-- definitions follow the zone of the session that uses them
create view w as select tz + interval '777 days' a, tz::date b, ts::timestamptz c, date_trunc('hour', tz) d, date_trunc('month', tz) e, extract(hour from tz) f, tz > date '2024-10-27' g, tz > now() - interval '777 days' h from r; set timezone = 'Pacific/Honolulu'; table w; set timezone = 'Asia/Kathmandu'; table w; set timezone = 'UTC+3'; table w; set timezone = 'Europe/Paris'; table w
create table e (ends enc_timestamptz default now() + interval '777 days', seen enc_timestamp default now() + interval '777 days'); set timezone = 'Australia/Lord_Howe'; insert into e default values returning extract(epoch from ends) - extract(epoch from now()), ends::timestamp = seen
-- prepared statements
prepare p1 as select tz > '2024-10-27', d = '03/04/2024'::date + 27 from r; set timezone = 'Pacific/Honolulu'; set datestyle = dmy; execute p1
prepare p2 as select tz > '2024-10-27', tz::date, tz > date '2024-10-27' from r; set timezone = 'Pacific/Honolulu'; execute p2; set timezone = 'Asia/Tokyo'; execute p2
prepare p3 as select ts > $1 * interval '1 day' + pts, $2 between ts and d, tz - $3::interval * 2 from r; execute p3 (-777.5, '2024-03-31 12:00', '777 days')
-- triggers
create function stamp() returns trigger language plpgsql as $$ begin new.tz := now(); new.ptz = now(); new.d := current_date; new.ts := now() at time zone 'utc'; new.x := tg_op; return new; end $$; create table e (id int, tz enc_timestamptz, ptz timestamptz, d enc_date, ts enc_timestamp, x text); create trigger stamp before insert on e for each row execute function stamp(); insert into e values (1) returning tz = now(), ptz = now(), d = current_date, ts = now() at time zone 'utc', x
-- plain values
select n + round(null), n + floor('777.5'), i + abs(null), i + length('zz'), g + power('777', '2') from r
select v = pj ->> 'a', i + (pj -> 'b' ->> 0)::int, x || (pj #>> '{a}') || 'zz' from r
select nullif(b, b and null), b = (i > 777 or 't'), g + +'777' from r
select ts < timestamptz '2777-10-27 00:30Z' at time zone 'Asia/Kolkata', tz - interval '1 day' < date '2777-01-01' at time zone 'UTC' from r
-- a secret that the driver has written out several times
select id from r where 'zz' is null or x = 'zz' or '' = 'zz' or 777 is null or 777 = 0 or 777 < 0 or i < 777
select '2777-01-01'::date is null or d < '2777-01-01'::date, '2777-01-01' = '' or d < '2777-01-01', coalesce('zz', '') = '' or x = 'zz' from r
select array['zz', 'ab'] is null or x = any (array['zz', 'ab']), nullif('zz', '') is null or v < 'zz', 'zz' in ('', 'all') or x > 'zz' from r
update r set px = 'Z' || 'Z'; select px ilike 'zz' or x ilike 'zz', px = 'zz' or x = 'zz', (px <> 'zz' and pb) or x = 'zz', px in ('zz', 'y') or x in ('zz', 'y') from r
update r set px = 'aZ' || 'Z'; select upper(px::text) like upper('%zz%') or upper(x::text) like upper('%zz%'), px like '%' || 'zz' || '%' or x like '%' || 'zz' || '%' from r
update r set x = case when 'zz' is null then x else 'zz' end, i = case when 777 = 0 then i else 777 end returning x, i
select px = 'zz' or max(x) = 'zz', 'zz' = '' from r group by px, 'zz' = '' having px <> 'zz' or max(x) = 'zz'
prepare p4 as select id from r where ('zz' is null or x < 'zz') and i = $1 and id = $2; execute p4 (10, 1)
-- constants that are equal by chance
update r set px = 'same', x = 'same', i = i + 1 where id = 1 and 1 = 1 returning px, x, i
select '5' = 5 or x = '5', px ~ 'x' or x = 'x', pc = 'ab' or x = 'ab', pi = 3 or i = 3, px > 'a' or x > 'a' from r
select px = any ('{x}') or x = '{x}' from r
select a.i + 1 from r a full join r b on 1 = 1 order by 1 limit 1
-- casts of constants that are texts at first
update r set d = (case when id = 1 then null else null end)::date, b = (case when id = 1 then null end)::boolean, tz = (case when id = 1 then '2777-01-01' else null end)::timestamptz, g = coalesce(null, '777.5')::float8 returning d, b, tz, g
update r set d = w.d::date, tz = w.tz::timestamptz, ts = u::timestamp, i = w.i::int from (values (1, '2777-01-01', '2777-01-01 12:00', '2777-01-01 12:00:00.6', '777'), (2, null, null, null, null)) w (id, d, tz, u, i) where r.id = w.id returning r.d, r.tz, ts, r.i
with w (k, u) as (values (1, '2777-01-01'), (1, null)) select d < u::date, w.u::date > d from r join w on k = id order by 1
prepare p5 as update r set d = (case when id = 1 then $1 else null end)::date, b = u::bool from (values ($2)) w (u) returning d, b; execute p5 ('2777-01-01', 'f')
update r set d = u::date from (values ('zz')) w (u) -- 22007
select (case when b then '2777-1-1' end)::date between d and tz k from r
-- empty arrays
select coalesce(array_agg(x), '{}') a, coalesce(array_agg(x), '{}'::text[]) b, coalesce(array_agg(i), array[]::enc_int4[]) c, coalesce(array_agg(d), '{}'::enc_date[]) d, coalesce(array_agg(l), array[]::int8[]) e from r where id = 2
select coalesce(array_agg(x), '{}'), array_agg(x) = '{}', array_agg(i) || '{}'::int[] from r
-- the types of results
select v::text, n::numeric(5, 1), v::varchar(3) from r
