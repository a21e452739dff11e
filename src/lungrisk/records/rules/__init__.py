"""The rules of docs/methods/records.md. Each works on many people at once; NaN is an unknown value, or an open end."""
