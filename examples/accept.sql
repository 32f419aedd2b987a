-- lineage: accept welcome: the next migration replaces this function
ALTER TABLE customers RENAME email TO mail;
