-- Sample data for Trino: 40 orders a day, from 30 days ago through tomorrow.
-- Tomorrow is included so that every time zone finds orders on its current date.
DROP TABLE IF EXISTS memory.default.orders;

CREATE TABLE memory.default.orders AS
SELECT
    orderkey AS order_id,
    custkey AS customer_id,
    element_at(ARRAY['AMER', 'APAC', 'EMEA', 'LATAM'], 1 + custkey % 4) AS region,
    date_add('day', 1 - (row_number() OVER (ORDER BY orderkey) % 32), current_date) AS order_date,
    CASE orderstatus WHEN 'F' THEN 'delivered' WHEN 'P' THEN 'shipped' ELSE 'open' END AS status,
    CAST(totalprice / 100 AS decimal(12, 2)) AS revenue
FROM (SELECT * FROM tpch.tiny.orders ORDER BY orderkey LIMIT 1280);
