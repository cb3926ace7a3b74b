"""Each API's rules, as one record. The operations ask the record, and know no API themselves."""
