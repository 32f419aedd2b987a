-- +goose Up
CREATE TABLE members (id int PRIMARY KEY, mail text, fax text);

-- +goose Down
DROP TABLE members;
