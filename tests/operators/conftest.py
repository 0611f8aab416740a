import pytest


@pytest.fixture
def judge(cli, request):
    """Runs a suite against a function of the test's own file, which takes the name of a flaw to have."""

    def run(suite, backend, flaw, *options):
        done = cli(
            "run", suite, "--backend", f"{request.path}:{backend}", "--device", flaw, "-j", 1, *options
        )
        assert {verdict for verdict, _ in done.outcomes} <= {"pass", "fail", "skip"}, done.output
        # A function that raises an exception would fail too, but would prove nothing.
        assert ("fail", "device-error") not in done.outcomes, done.output
        return done

    return run
