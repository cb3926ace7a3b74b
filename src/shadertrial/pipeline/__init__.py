"""The API-neutral pipeline language: loading, printing, result rules and images."""
