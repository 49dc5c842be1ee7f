"""Reference implementations, input generators and assertions that the tests share."""
