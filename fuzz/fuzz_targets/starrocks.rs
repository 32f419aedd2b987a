#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| sql_lineage_fuzz::analyze(
    sql_lineage::Dialect::StarRocks,
    bytes
));
