"""The smuggle queries, which every connection without the key must fail to run."""

SALARY = 73_519


def smuggle(connection):
    """Builds the powers of two from x/x, and finds the salary by comparisons alone."""

    def value(sql):
        return connection.execute(f"SELECT {sql} FROM staff").fetchone()[0]

    powers = [value("salary / salary")]
    while len(powers) < 20:
        powers.append(value(f"'{powers[-1]}'::enc_int4 + '{powers[-1]}'"))
    known, found = value("salary - salary"), 0
    for exponent in reversed(range(len(powers))):
        guess = value(f"'{known}'::enc_int4 + '{powers[exponent]}'")
        if value(f"'{guess}' <= salary"):
            known, found = guess, found + 2**exponent
    return found
