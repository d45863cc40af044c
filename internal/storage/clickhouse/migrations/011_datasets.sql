-- The rows of all datasets. Each dataset has its own view of this table. A tag's value is JSON.
CREATE TABLE IF NOT EXISTS experiment_rows (
    attempt   UInt64,
    dataset   LowCardinality(String),
    date      Date32,
    person    String,
    bucket_id LowCardinality(String),
    indexes   Map(LowCardinality(String), Nullable(Decimal(38, 9))),
    tags      Map(LowCardinality(String), String)
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY attempt
ORDER BY (dataset, date, person)
{{settings}};

-- The time at which each person in a dataset was first exposed (kind = 'exposure'), and the value, at that time or an
-- earlier one, of each tag and segment that the dataset uses.
CREATE TABLE IF NOT EXISTS experiment_facts (
    attempt UInt64,
    dataset LowCardinality(String),
    kind    LowCardinality(String),
    name    LowCardinality(String),
    number  UInt64 CODEC(Delta, LZ4),
    at      DateTime64(3, {{zone}}),
    value   String
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY attempt
ORDER BY (dataset, kind, name, number)
{{settings}};
