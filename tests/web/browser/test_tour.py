import re
import sys

import pytest
from playwright.async_api import expect

from lab.controlplane import Process

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

TOKEN = "a+b/c+d&e=0123456789"


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    command = [sys.executable, "-m", "trimtab", "demo", "--ui", "--port=0"]
    demo = Process(command, tmp_path_factory.mktemp("tour") / "demo.log", {"TRIMTAB_UI_TOKEN": TOKEN})
    yield demo.wait_until(lambda: re.search(r"The page is at (\S+)", demo.log()), "the page")[1]
    demo.kill()


async def test_the_tour_asks_before_it_answers_and_a_clicker_turns_it(link, visit):
    page = await visit(link)
    await expect(page.locator("body")).to_contain_text("this page needs its token")
    await page.goto(f"{link}?token={TOKEN}")
    story = page.locator(".story")
    await expect(story).to_contain_text("Where does it go?")
    await expect(page.locator("body")).not_to_contain_text("wins")
    await page.keyboard.press("PageDown")
    await expect(story).to_contain_text(re.compile("Scene 1 of 13.*a1 wins"))
    await expect(page.locator(".compared .chosen .name")).to_have_text(["a1", "c2"])
    await expect(page.locator(".compared .chosen").last).to_be_in_viewport()

    for scheduler, placed in (("trimtab", [2, 2, 2]), ("packer", [0, 0, 6])):
        await page.keyboard.press("ArrowRight")
        await expect(story.locator(".question")).to_contain_text(f"schedulerName: {scheduler}")
        await expect(page.locator(".node")).to_have_count(3)
        await expect(page.locator(".node .pod")).to_have_count(0)
        await page.keyboard.press("PageDown")
        await expect(page.locator(".node .pod.here")).to_have_count(6)
        assert sorted([await each.locator(".pod").count() for each in await page.locator(".node").all()]) == placed
    await page.locator(".node .title").first.click()
    await expect(page.locator(".gauges")).to_be_visible()
    await page.keyboard.press("ArrowLeft")
    await expect(story.locator(".question")).to_be_visible()

    await page.get_by_role("link", name="Storage locality").click()
    await page.get_by_role("button", name="Answer").click()
    await expect(page.locator(".compared .chosen .name")).to_have_text(["c2", "a2"])

    await page.get_by_role("link", name="The plan").click()
    await page.get_by_role("button", name="Answer").click()
    moves = await page.locator(".stat", has_text="Moves").locator("strong").inner_text()
    await expect(story).to_contain_text(f"finds {moves} moves")
    await expect(page.locator(".side .refusal", has_text="come back to a1").first).to_be_in_viewport()
    await page.get_by_role("link", name="Close").click()
    await expect(page.locator(".route").first).to_be_visible()

    await page.get_by_role("link", name="Blind against verified").click()
    await page.get_by_role("button", name="Answer").click()
    await expect(page.locator(".column").last).to_have_attribute(
        "aria-label", re.compile(r"upstream (\d) \(\1 came back")
    )
    await expect(page.locator(".column").last.locator(".upstream .back")).to_be_visible()
    await expect(story).to_contain_text(re.compile("more disorder, 5 duplicates against 2, since .* leaves 0"))

    await page.get_by_role("link", name="Somebody else's drain").click()
    await page.get_by_role("button", name="Answer").click()
    await expect(story).to_contain_text(re.compile("cart and search go down.*hangs on login.*nothing goes down"))
    await expect(page.locator(".history li", has_text="its replacement was started first")).to_have_count(3)
    await expect(page.locator('.history .tag.bad, [data-node="old"] .pod')).to_have_count(0)
    await page.get_by_role("button", name="Without the interceptor").click()
    await expect(page.locator(".history .tag.bad")).to_have_count(2)

    await page.get_by_role("link", name="You are the scheduler").click()
    await expect(page.locator(".candidate.unfit .name")).to_have_text(["b1", "c1"])
    await page.get_by_role("button", name="Deploy a pod").dblclick()
    landed = await page.locator(".landing b").first.inner_text()
    await page.get_by_role("link", name="Map").click()
    await expect(page.locator(f'[data-node="{landed}"] .pod.here')).to_have_count(1)
    await expect(page.locator(".node .pod.here")).to_have_count(1)


async def answer_to(title, question, link, visit):
    page = await visit(f"{link}?token={TOKEN}")
    await page.get_by_role("link", name=title).click()
    await expect(page.locator(".question")).to_contain_text(question)
    await expect(page.locator(".node").first).to_be_visible()
    await expect(page.locator(".notice, .side:visible, .pod.here")).to_have_count(0)
    await page.get_by_role("button", name="Answer").click()
    return page


async def test_surges_lose_no_service_and_the_brake_ends_the_cycle(link, visit):
    page = await answer_to("Surge and the brake", "How many services go down?", link, visit)
    await expect(page.locator(".story")).to_contain_text(
        re.compile("leaves 5 down.*leaves 2 down.*2 undone, and 0 down")
    )
    await expect(page.locator(".notice.bad")).to_contain_text(re.compile("The brake is set.*billing.*catalog"))
    await expect(page.locator(".history li", has_text="undone")).to_have_count(2)
    await expect(page.locator(".history li").last).to_contain_text("The brake is set")
    assert set(await page.locator(".history .tag").all_inner_texts()) == {"1 Ready"}
    await expect(page.locator('[data-node="old"] .pod')).to_have_count(7)
    await expect(page.locator(".node .pod.here")).to_have_count(1)


async def test_steering_frees_the_nodes_that_evicting_cannot(link, visit):
    page = await answer_to("Steered consolidation", "where does the scheduler put them?", link, visit)
    await expect(page.locator(".story")).to_contain_text(re.compile("frees 0 nodes.*8 moves free 4 nodes, 67%"))
    await expect(page.locator(".planned .tag", has_text="steered")).to_have_count(8)
    await expect(page.locator(".stat", has_text="Nodes that can go").locator("strong")).to_have_text("4")
    await expect(page.locator(".stat", has_text="Price in use")).to_contain_text("72 → 2466.7% less")
    await expect(page.locator(".stats")).not_to_contain_text(re.compile("Excess|Duplicates"))
    await page.get_by_role("button", name="After").click()
    await expect(page.locator(".node", has_text="can go").locator(".title b")).to_have_text(["0%"] * 4)
