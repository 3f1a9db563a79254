select * from staff order by id
select id from staff where name = 'zzAnn' or 777 < big or age <> '777' order by 1
select id from staff s where s.age < 777.5 and s.pay >= 777 and big > -777777777777 order by 1
select id, ratio = 0.777, ratio = '0.777', ratio in (0.777, 1777), ratio in (0.777), ratio < 777 from staff order by 1
select age + 777, age * 0.777, big - 777, pay / 777, pay % 7.77, age / 777, -pay, +age, age ^ 2, round(pay ^ 2, 4) from staff order by id
select ratio + 777, ratio * '777', ratio + ratio, score / 777.0, age + big, age + ratio, pay * score from staff order by id
select abs(big), round(pay), round(pay / 777, 3), round(pay, -1), mod(age, 777), power(age, 2), power(2, 3) from staff order by id
select id from staff where pay < 777 + 0.06 * 2 - -1 or age = 777 / 25 - 1 or pay = 2331 / 3.0 order by 1
select id from staff where name = 'zz' || 'Ann' or name = upper('zz') or age = length('zzzzzzzzzzzzzzzzz') order by 1
select id from staff where age between 17 and 777.0 and big not between symmetric 777 and 1 order by 1
select id from staff where name in ('zzAnn', 'zz', null) or age not in (777, 30, 0) order by 1
select id from staff where age = any (array[777, 45]) or name like any (array['zzA%', 'zz\_%']) order by 1
select id from staff where (age, id) > (777 - 747, 1) or (name, team) in (('zzAnn', 1), ('zz', 2)) order by 1
select name is distinct from 'zzAnn', nullif(name, 'zzAnn'), coalesce(age, 777), greatest(age, 7.77), least(pay, 777) from staff order by id
select name like 'zz_nn', name not like '%zz%', name ilike 'ZZa%', name like 'zz!_50!%' escape '!', name like 'zz\%' escape '' from staff order by id
select name || 'zz', 'zz' || name || age, upper(name), lower(name), length(name), char_length(name) from staff order by id
select substring(name from 2 for 777), substr(name, 3), substring(name for 2), substring(name, age - 28, 2) from staff order by id
select born + 777, 777 + born, born - 777, born - '1777-01-01', born - date '1777-01-01', born + age from staff order by id
select born + interval '777 months', seen - interval '1 year 777 days 04:05:06', seen + '777 minutes', interval '777' day + born from staff order by id
select id from staff where born <= date '1777-03-31' - interval '2' month or born > timestamp '2777-02-27 12:00' order by 1
select id from staff where seen >= date '1777-12-31' and born < seen and seen < '2777-01-01' order by 1
select id from staff where born between '1777-01-01' and date '1777-01-01' + 3 * interval '1 month' order by 1
select extract(year from born), extract(second from seen), date_part('dow', born), extract(year from date '2020-01-01') from staff order by id
select age::text, age::int8, pay::int, pay::numeric(9, 1), score::numeric, seen::date, born::timestamp, name::text, age::enc_float8 from staff order by id
select case when age > 777 then 'zz' else name end, case name when 'zzAnn' then 1 else 2 end, case when id = 1 then 777 when id = 2 then pay end from staff order by id
select id from staff where age = case when team = 1 then 30 else 777 end order by 1
select sum(age), avg(age), sum(big), avg(big), sum(pay), avg(pay), sum(score), avg(ratio), min(name), max(born), count(name) from staff
select avg(age) from staff where id = 1
select avg(big), sum(age) from staff where id in (3, 5)
select sum(age), max(name) from staff where id = 4
select sum(pay) / sum(1::enc_int4), count(*) filter (where age < 777) from staff
select age / 777 + 1 as band, count(*) from staff group by age / 777 + 1 having sum(pay) > 777 order by band
select distinct on (team) team, name from staff order by team, name || 'zz' desc limit 5 offset 0
select team, sum(age) + 777 from staff group by rollup (team) order by 1, 2
select lag(age, 1, 777) over w, sum(pay) over (w rows 1 preceding) + 777, rank() over (order by age + 777) from staff window w as (order by id) order by id
select array_agg(name order by id), array_agg(pay order by id), count(distinct team) from staff
select id from staff where pay > (select avg(pay) - 777 from staff) and exists (select from teams where budget < 777 and budget = age)
select id from staff where age in (select budget from teams) or 777 = all (select budget from teams t where t.team = staff.team) order by 1
select id from staff where age in (select 777 union select 45) or name = (select 'zzAnn') order by 1
select x.n from (select name as n, id from staff) x (n, name) where name = 1 and n <> 'zz'
select id, v.label, v.years > 31 from staff join (values (30, 'first'), (777, 'second')) v (years, label) on age = v.years
with staff as (select id as age, age as id from staff) select age from staff where id < 777 and age > 1 order by 1
with limits as (select 777 as high, 'zzAnn' as who) select id, high from staff, limits where age < high and name = who
with recursive steps (n) as (select 777 union all select n + age from steps, staff where id = 1 and n < 777 + 100) select * from steps
select name from staff union select 'zz' except select name from teams order by 1
select * from staff join teams using (team, name) where name > 'zz'
select team, budget from teams natural left join (select team, age from staff where id = 1) s where budget < 1777 order by 1
select t.note, top.age from teams t, lateral (select age from staff where team = t.team and t.budget > 7.77 order by age desc limit 1) top order by 1
select j.id from (staff join (select team from teams) t using (team)) j where j.age < 777 order by 1
select who from seniors where years < 777 and who like 'zz%' order by who
select code, list, list[1] from codes where code = 'zz1' and list[1]::enc_int4 = 777
select n, upper(note), note || '!', now() > date '2020-01-01', 'today'::date > '2020-01-01' from generate_series(1, 2) n join teams on team = n order by 1
select '' = name, 'é' like '_', 'é'::enc_text like '_', substring('abc'::enc_text, 2, 5), length(name || repeat) from staff, (select 'zzzzzzzzzzzzzzzzzzzzzzzzzzzzzz' as repeat) r order by id
insert into staff (id, name, age, pay, born) values (6, 'zz''s \', 777.5, '777', timestamp '1777-01-01 10:00'), (7, 777, null, default, null) returning *
insert into staff (id, name, big) select id + 10, 'zz', 777 from staff where age < 777 returning id, name, big
insert into staff (id, age) values (1, 1777) on conflict (id) do update set age = excluded.age + 777, name = 'zz' where staff.pay > 777 returning age, name
update staff set pay = pay * 1.777, (name, age) = ('zz', 1777), big = default where born < '1777-06-01' returning *
update staff set (name, big) = (select 'zz', budget + 777 from teams where team = 1), age = score + 1 where id = 1 returning name, big, age
update staff s set age = v.age from (values (1, 1777), (2, 2777)) v (id, age) where s.id = v.id returning s.age
delete from staff using teams where staff.name = teams.name and budget < 777 returning id
with gone as (delete from staff where age < 777 returning age) select sum(age) + 777 from gone
merge into teams t using (values (1, 777), (3, 1777)) v (team, more) on t.team = v.team when matched and budget < 777 then update set budget = budget + more when not matched then insert (team, name, budget) values (v.team, 'zz', more); select * from teams order by 1
create table made (a serial, b enc_int4 default 777, c enc_int4 generated always as (b + 777) stored, d numeric(5, 2) default 1); insert into made default values returning *
alter table teams add extra enc_text default 'zz', alter budget set default 777, add check (budget < 77777); insert into teams (team) values (3) returning *
create table copied as select name, age + 777 as age from staff; select * from copied where age > 777 order by age
create table parts (k int, v enc_text) partition by list (k); create table part1 partition of parts for values in (1); insert into part1 values (1, 'zz') returning *
declare c cursor for select id from staff where age < 777 order by 1; fetch 2 from c
select id /* zz */ from staff where age < 777 order by 1 -- 777
create table keyed (a int generated always as identity primary key, b enc_text not null unique, c int references staff on delete cascade, d varchar(5)[], check (b <> 'zz')) with (fillfactor = 70); insert into keyed (b) values ('zz1') returning *
create materialized view young as select name from staff where age < 777; create index on young ((name || 'zz') desc); select * from young order by 1 nulls first fetch first 2 rows with ties
alter table teams alter budget type enc_decimal using budget * 0.777, alter name set not null; select budget from teams where budget < 777 order by 1 for update
select -(age + 777), (age - 777) * (2 - age), age - (777 - age), 777 - age - age, (age < 777) = (pay > 777), not (age < 777 and id > 1) is true, (age + 777 between 1 and 2) is null from staff order by id
select trim(both 'a' from note), position('b' in note), overlay(note placing 'x' from 1), note similar to 'a%', timestamp '2020-01-01' at time zone 'UTC', interval '1:30' hour to minute, b'01', true, (-2) ^ 2, string_agg(note, ',') over () from teams order by team
select key, value from jsonb_each('{"a": 1}') join staff on id = value::int where age < 777
select nullif(born, seen), nullif(age, big) / 777, nullif(ratio, 0.777), nullif(777, age) from staff order by id
select (born - v.day) * 777, age + 777.0 / '7', pay + greatest(v.n, null)::int from staff, (select date '1777-01-01' as day, 777 as n) v order by id
select abs(null), substr('a', '1'), round('1.25', '1'), power('2', '3')
with recursive r (n) as (select age + 0.777 from staff where id = 1 union all select n + 777 from r where n < 777) select * from r
alter table teams alter note set default 'zz', alter note type enc_text using name; insert into teams (team) values (3) returning note
select count(*) from teams a, teams b where a = b and (a.team > 0 or 't')
create table short (a int, b enc_int4 default 777); insert into short values (1) returning *
select row(id, name), row(name), (age, pay, ratio, born, seen), row(id, row(name, array[name])), array[row(name)] from staff order by id
select staff, array[staff] from staff order by id
select array_agg(row(id, name || ' "zz\,') order by id), row(max(name), 'a "b"', array[1, 2]) from staff
select codes, array[code], row(list) from codes
create table parts (k enc_int4, s enc_text) partition by hash (k); create table part0 partition of parts for values with (modulus 2, remainder 0); create table part1 partition of parts for values with (modulus 2, remainder 1); insert into parts select age, name from staff; insert into parts values (777, 'zz'); select * from parts where k = 777 or k < 40 order by k
