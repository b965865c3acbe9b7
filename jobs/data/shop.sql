-- Made-up orders for the example jobs, in PostgreSQL's SQL. psql's variable `rows` says how many.
CREATE TABLE orders AS
SELECT n AS order_id,
       (n * 7919 % (:rows / 20))::integer AS customer_id,
       DATE '2024-01-01' + (n * 31 % 731)::integer AS ordered,
       (ARRAY['shipped', 'shipped', 'delivered', 'delivered', 'delivered', 'open', 'cancelled'])[n % 7 + 1] AS status,
       (n * 104729 % 49999 / 100.0 + 1)::numeric(10, 2) AS amount,
       (ARRAY['green tea', 'teapot', 'large mug', 'strainer', 'kettle'])[n % 11 % 5 + 1] || ', model ' || n % 997 AS item
FROM generate_series(1, :rows::bigint) AS n;

ALTER TABLE orders ADD PRIMARY KEY (order_id);
CREATE INDEX ON orders (customer_id);
COMMENT ON COLUMN orders.amount IS 'In euros, with tax';
VACUUM ANALYZE orders;
