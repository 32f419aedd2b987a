CREATE VIEW analytics.spending AS
SELECT md5(contact) AS buyer, spent FROM staging.buyers;

CREATE VIEW analytics.countries AS
SELECT country, count(contact) AS buyers, max(contact) AS sample FROM staging.buyers GROUP BY country;
