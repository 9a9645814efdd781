"""Under --nbval, run each notebook's cells a second time, last to first, in the same kernel.

A reader runs cells out of order, and each must print again what is stored. `-k "not again"`
leaves the second pass out.
"""

import os
from collections.abc import Generator
from typing import Any

import pytest

os.environ["TQDM_DISABLE"] = "1"  # as when the outputs were stored


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    report = yield
    if collector.config.getoption("nbval", False) and collector.path.suffix == ".ipynb":
        report.result += [
            type(item).from_parent(
                collector,
                name=f"{item.name} again",
                cell_num=item.cell_num,
                cell=item.cell,
                options=item.options,
            )
            for item in reversed(report.result)
        ]
    return report
