import pytest

from tests.soak import FULL, SEED


def pytest_report_header():
    return f"soak: SEED={SEED}"


@pytest.fixture(autouse=True)
def report(request, capfd):
    """Prints a test's figures: at once in the full form, and after a failure in the short one."""

    def say(figures: str) -> None:
        if FULL:
            with capfd.disabled():
                print(f"\n{request.node.name}: {figures}")
        else:
            print(figures)

    print(f"SEED={SEED} repeats this run")
    return say
