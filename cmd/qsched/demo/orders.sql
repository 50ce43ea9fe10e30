-- Forty made-up orders a day, from three months ago to a year ahead, so that "yesterday" always has some.
CREATE TABLE IF NOT EXISTS orders AS
SELECT n + 1                                                              AS order_id,
       1 + (hash(n, 'customer') % 500)::INTEGER                           AS customer_id,
       ['AMER', 'APAC', 'EMEA', 'LATAM'][1 + n % 4]                       AS region,
       current_date - 90 + (n // 40)::INTEGER                             AS order_date,
       CASE WHEN hash(n, 'status') % 20 = 0 THEN 'RETURNED' ELSE 'PAID' END AS status,
       ((500 + hash(n, 'revenue') % 99500) / 100)::DECIMAL(12, 2)         AS revenue
FROM range(40 * 456) AS numbers(n)
