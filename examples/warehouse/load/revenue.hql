INSERT OVERWRITE TABLE shop.revenue PARTITION (day = '${day}')
SELECT region, sum(quantity * price) FROM shop.orders WHERE day = '${day}' GROUP BY region;
