select pay * qty, qty + age, price - pay, score * qty, ratio + qty, ratio * weight, big / qty, age % small from staff join orders using (id) order by id
select sum(pay) / count(*) + 777, sum(age) / count(age), max(age) * count(1), avg(age) - avg(qty), sum(big) - sum(qty) from staff left join orders using (id)
select id, born < current_date, seen < localtimestamp, seen < now(), born < now(), born >= date_trunc('month', now()) from staff order by id
select id, born < current_date - 777, born < current_date - interval '777 years', seen > now() - interval '777 days' from staff order by id
select id, current_date - born, born - day, born + small, day + age, seen = at, seen > day, born <= at from staff join orders using (id) order by id
select extract(year from current_date) - extract(year from born) from staff order by id
select id from staff where age = id + 777 or age > id * 0 + 777 - 747 order by id
select id, name = 'zz' || id, name || id, name || price, nick || name, name || day from staff join orders using (id) order by id
select id, name = coalesce(nick, 'zz'), name = lower('ZZ'), name = upper(nick), name = code, name = padded from staff join orders using (id) order by id
select id, name = case when id = 1 then 'zzAnn' else nick end, name = case when id = 1 then nick else code end from staff join orders using (id) order by id
select id, pay = (select 777), pay = qty * 0 + 777, age > (select qty from orders where id = 2), age < (select max(qty) + 777 from orders) from staff join orders using (id) order by id
select s.id, o.id from staff s join orders o on s.age = o.qty order by 1, 2
select s.id, o.id from staff s left join orders o on o.nick = s.name order by 1, 2
select id, age in (select qty from orders), name not in (select nick from orders where nick is not null), age > all (select small from orders) from staff order by id
select id, age in (id, team, 777), age between id and team * 777, (age, name) = (id, 'zz') from staff order by id
select id, coalesce(age, id), greatest(pay, id), nullif(age, team), case when id > 2 then age else id end arm, pay / nullif(id - 1, 0) from staff order by id
select age from staff union select qty from orders order by 1
select qty from orders union all select small from orders union all select big from staff order by 1
select age from staff intersect select * from (select qty from orders) o order by 1
with o as (select id, qty * 777 as much, price from orders) select id, much + age, pay * o.price, much from staff join o using (id) order by id
select v.x + age from staff, lateral (values (id), (777)) v (x) order by 1
select id, age * row_number() over (order by id), age + lag(id, 1) over (order by id), pay * sum(id) over () from staff order by id
select id, substr(name, id), substr(name, 1, id), round(pay, id), name like nick, pay * round(price, 1), age + length(nick), age + abs(-qty) from staff join orders using (id) order by id
select id, age + nick_length::int, age * price::int, pay + qty::numeric(9, 2), age + qty::enc_int4, score * sqrt(abs(qty)), age + level from staff join (select *, length(nick) nick_length from orders) o using (id) order by id
select team, sum(age) * team from staff group by team order by 1
select age * team, count(*) from staff group by age * team order by 1
select team from staff group by team having sum(age) > count(*) * 20 order by 1
update staff set age = age + id, pay = id, name = team, big = id * 777, score = team, born = current_date; select * from staff order by id
update staff s set pay = price, age = price, name = nick || 'zz', seen = day, born = at from orders o where o.id = s.id; select * from staff order by id
update staff s set (age, name) = (select qty, nick from orders o where o.id = s.id); select * from staff order by id
update staff set seen = now() - interval '777 days' where id = 1; select seen > now() - interval '778 days' from staff order by id
insert into teams (team, name, budget) select id, nick, qty from orders; select * from teams order by team, name
insert into teams select * from (select id, nick, price, code from orders) o; select * from teams order by team, name
insert into teams (team, budget) select distinct 9, price from orders; select * from teams order by team, budget
insert into teams (team, budget) select 9, count(*) from orders group by qty > 0; select * from teams order by team, budget
insert into staff (id, born, seen) values (9, current_date, now()), (10, now(), current_date); select born = current_date, seen = localtimestamp from staff where id > 8 order by id
insert into staff (id, team) values (1, 5) on conflict (id) do update set age = staff.age + excluded.team returning age
merge into staff s using orders o on s.id = o.id when matched then update set age = qty when not matched then insert (id, name) values (o.id, nick); select id, age, name from staff order by id
create table t (id serial, seen enc_timestamp default now(), born enc_date default current_date - 777, n enc_int8 default nextval('t_id_seq')); insert into t (id) values (default); select seen = localtimestamp, current_date - born, n from t
create table t (qty int, fee enc_decimal check (fee > qty), total enc_decimal generated always as (fee * qty + 777) stored); insert into t values (2, 7.77), (null, 1); select * from t order by qty
create view v as select id, age * id as product from staff where born < current_date; create index on staff ((age * id)); select * from v where product > 777 - 700 order by id
alter table orders add column seen enc_date default current_date, alter qty type enc_int8 using qty; select seen = current_date, qty from orders order by id
select * from staff join orders o (n, age) using (age) order by id
select name, code from teams natural full join (select nick as name, code from orders) o order by 1, 2
with o as (select qty as pay from orders) select pay, o.pay / 4 from staff right join o using (pay) order by 1
create table t (id int, flag enc_bool, small enc_int2, data enc_bytea); insert into t select id, age > big, id, nick::bytea from staff join orders using (id); update t set flag = not flag or id > small; select * from t order by id
create table t (at enc_timestamptz default now(), day enc_timestamptz default current_date); insert into t default values; select at = now(), at >= current_date, day = current_date, at = localtimestamp from t
set local timezone = 'America/New_York'; update staff set seen = now() - interval '777 days'; select seen = now() - interval '777 days', born < now() - interval '777 months' from staff order by id
create table t (at enc_timestamptz default now() + interval '777 hours'); insert into t default values; select at > now() - interval '777 days', date_trunc('month', now()) < at from t
create table t (id enc_uuid default gen_random_uuid()); insert into t values (default), (default); select count(distinct id), count(*) filter (where id = gen_random_uuid()) from t
update staff set seen = coalesce(seen, now()) where id = 4; select seen = localtimestamp, born > (now() - interval '777 days')::date from staff order by id
select seen >= date_trunc('month', now()) - interval '777 months', seen > date_trunc('day', now() - interval '777 days') from staff order by id
set local timezone = 'Europe/Paris'; select seen < now() - interval '777 hours', seen < now() at time zone 'utc' from staff where id = 5
insert into staff (id, seen) select id + 10, at::timestamptz t from orders order by t; select seen from staff order by id
insert into staff (id, seen) select id + 10, day from orders union all select id + 20, at from orders; select seen from staff order by id
create table t (price enc_decimal(5, 1), code enc_text(9)); insert into t select price, code from orders where id < 4; select * from t order by 1
