-- +goose Up
ALTER TABLE members RENAME mail TO email;

-- +goose Down
ALTER TABLE members RENAME email TO mail;
