"""Times the page in Chromium, from the moment the cluster is loaded: `python -m lab.bench_ui [-f DUMP]`."""

import argparse
import asyncio
import time

from playwright.async_api import async_playwright

from lab import programs
from lab.generate import generate
from trimtab.cluster.loading import load_dumps
from trimtab.cluster.state import Cluster
from trimtab.descheduling.policy.builtin import builtin_policy
from trimtab.scheduling.engine import Engine
from trimtab.web.addresses import Listening
from trimtab.web.scene import Scene
from trimtab.web.serving import serve_page

_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


async def measure(cluster: Cluster, wait_for_plan: bool) -> None:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=programs.find("chromium"))
        page = await browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(30 * 60_000)

        async def report(what: str, selector: str, since: float) -> None:
            await page.wait_for_selector(selector)
            await page.evaluate(_PAINTED)
            print(f"{what:<32}{time.perf_counter() - since:7.2f} s")

        loaded = time.perf_counter()
        async with serve_page([Scene("bench", cluster, Engine(), policy=builtin_policy())], Listening()) as links:
            await page.goto(links.page)
            await report("first view", "[data-node]", loaded)
            clicked = time.perf_counter()
            await page.click("[data-node]")
            await report("a node's pods, while planning", ".gauges", clicked)
            if wait_for_plan:
                await report("the plan", '.plan[aria-busy="false"]', loaded)
            clicked = time.perf_counter()
            await page.click(".rows a.name")
            await report("a pod explained", ".verdict", clicked)
            await browser.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-f", "--filename", help="a dump; by default a cluster is generated")
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--plan", action="store_true", help="also wait for the plan")
    arguments = parser.parse_args()
    cluster = load_dumps([arguments.filename]) if arguments.filename else generate(arguments.nodes).cluster()
    print(f"{len(cluster.nodes):,} nodes, {len(cluster.pods):,} pods")
    asyncio.run(measure(cluster, arguments.plan))


if __name__ == "__main__":
    main()
