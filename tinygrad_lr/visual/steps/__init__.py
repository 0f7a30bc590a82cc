"""Both passes as a list of steps.

`backward` has the numbers, and `telling` puts them in words. `text` and `key` write those out, and
`checking` compares a student's own answers with them.
"""
