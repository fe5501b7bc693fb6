-- One row for each merchant, month, state and reason for which subscriptions were lost.
SELECT merchant_id, DATE_TRUNC(end_day, MONTH) AS month, state, cancel_reason, COUNT(*) AS lost
FROM {{dataset}}.subscriptions
WHERE is_counted AND is_lost
GROUP BY merchant_id, month, state, cancel_reason
