-- +goose Up
ALTER TABLE members DROP fax;

-- +goose Down
ALTER TABLE members ADD fax text;
