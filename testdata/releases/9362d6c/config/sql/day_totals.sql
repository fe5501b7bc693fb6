DELETE FROM `your-project.reports.day_totals` WHERE day BETWEEN start_date AND end_date;

INSERT INTO `your-project.reports.day_totals` (day, net_sales)
SELECT day, net_sales FROM {{dataset}}.daily_sales WHERE day BETWEEN start_date AND end_date;
