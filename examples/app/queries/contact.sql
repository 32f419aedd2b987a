-- name: Contact :one
SELECT email, fax FROM members WHERE id = @id;
