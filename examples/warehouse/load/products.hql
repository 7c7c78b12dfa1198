SET hive.exec.dynamic.partition.mode = nonstrict;

INSERT OVERWRITE TABLE shop.products PARTITION (day)
SELECT product, sum(quantity), day FROM shop.orders WHERE day = '${day}' GROUP BY product, day;
