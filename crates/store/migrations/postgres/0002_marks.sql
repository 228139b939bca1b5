CREATE TABLE marks (
    name   TEXT   COLLATE "C" PRIMARY KEY,
    number BIGINT NOT NULL
);
