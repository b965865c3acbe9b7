-- Revenue by region, then the best products. From the top of the checkout:  nhctl submit jobs/sales.sql
SELECT region, count(*) AS orders, sum(quantity * price) AS revenue
FROM 'jobs/data/sales.csv'
WHERE quantity > 0
GROUP BY region
ORDER BY revenue DESC, region;

SELECT product, sum(quantity) AS sold
FROM 'jobs/data/sales.csv'
GROUP BY product
ORDER BY sold DESC, product
LIMIT 3;
