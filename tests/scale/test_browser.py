"""The web page in Chromium, against `veery up --demo`."""

import asyncio
import io
import re
import secrets
import shutil

import pytest
from PIL import Image
from playwright.async_api import async_playwright, expect

import veery.testing
from tests.api.checking import PATIENCE
from tests.scale.programs import debian_programs
from tests.telemetry.collector import collecting, eventually

MARKUP = '<img src=x onerror="window.ran=1"><b>bold</b>'
PHONE = {"width": 390, "height": 780}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def collector():
    with collecting() as running:
        yield running


@pytest.fixture(scope="module")
def instance(collector):
    with veery.testing.local_instance(demo=True, otlp_endpoint=collector.endpoint, trace_share=0) as running:
        running.link = eventually(lambda: re.search(r"http://\S+token=\S+", running.log()))[0]
        yield running


@pytest.fixture
async def v(instance):
    async with instance.async_client() as client:
        yield client


@pytest.fixture(scope="module")
async def browser():
    debian_programs(chromium="chromium")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
async def page(browser):
    """Fails the test if a script throws, or if the page tries what its own policy forbids."""
    async with await browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        opened, faults = await context.new_page(), []
        opened.on("pageerror", faults.append)
        opened.on(
            "console", lambda said: re.search("Security Policy|Trusted", said.text) and faults.append(said)
        )
        yield opened
    assert faults == []


@pytest.fixture
def account(v):
    return lambda **fields: v.create_user(f"u{secrets.token_hex(5)}", **fields)


@pytest.fixture
async def me(page, instance, account):
    """A new user, whom the page has signed in as by the demo's link."""
    user = await account()
    await page.goto(instance.link.replace("demo_reader", user.handle))
    await expect(page.get_by_role("heading", level=1)).to_have_text("Following")
    return user


def item(page, text):
    return page.get_by_role("article").filter(has_text=text)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def go(page, view):
    await page.get_by_role("navigation").get_by_role("link", name=view).click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(view)


async def search(page, query):
    await page.get_by_role("searchbox").fill(query)
    await page.keyboard.press("Enter")


def picture():
    Image.new("RGB", (60, 40), "teal").save(file := io.BytesIO(), "PNG")
    return {"name": "teal.png", "mimeType": "image/png", "buffer": file.getvalue()}


async def test_the_demos_link_signs_in_and_offers_its_users(page, instance):
    await page.goto(instance.link)
    await expect(item(page, "@demo_star").first).to_be_visible()
    assert "token" not in page.url
    await button(page, "Account: @demo_reader").click()
    await page.get_by_role("dialog").get_by_role("button", name="@demo_baker").click()
    await button(page, "Account: @demo_baker").click()
    await page.get_by_label("Handle").fill("nobody_at_all")
    await button(page, "Switch").click()
    await expect(page.get_by_role("alert")).to_contain_text("handle")
    await page.get_by_label("Handle").fill("@demo_newcomer")
    await button(page, "Switch").click()
    await expect(button(page, "Account: @demo_newcomer")).to_be_visible()
    await page.reload()
    await button(page, "Account: @demo_newcomer").click()
    await button(page, "Sign out").click()
    await expect(button(page, "Sign in")).to_be_visible()


async def test_without_the_link_nobody_acts_and_a_users_token_acts_only_as_them(page, instance, v, account):
    user = await account()
    await v.post(user.id, "mine")
    await page.goto(f"http://{instance.http_address}/")
    await page.get_by_label("Token").fill("wrong")
    await button(page, "Sign in").click()
    await expect(page.get_by_role("status")).to_contain_text("not one of this server's")
    await page.get_by_label("Token").fill(await v.create_token(user.id))
    await button(page, "Sign in").click()
    await button(item(page, "mine"), "Why this?").click()
    await expect(page.get_by_role("dialog")).to_contain_text("Sign in with a service token")
    await page.keyboard.press("Escape")
    await button(page, f"Account: @{user.handle}").click()
    await expect(button(page, "Sign out")).to_be_visible()
    await expect(page.get_by_label("Handle")).to_have_count(0)


async def test_post_like_retweet_and_reply(page, me, v):
    await button(page, "Post").click()
    await expect(page.get_by_role("status")).to_contain_text("text")
    await page.get_by_label("What is happening?").fill("first light")
    await button(page, "Post").click()
    mine = item(page, "first light")
    await button(mine, "Like").click()
    await expect(button(mine, "Like")).to_have_text("1")
    await button(mine, "Retweet").click()
    await expect(button(mine, "Retweet")).to_have_attribute("aria-pressed", "true")
    await button(mine, "Reply").click()
    await page.get_by_label("Your reply").fill("and second")
    await button(page.get_by_role("dialog"), "Reply").click()
    await item(page, "and second").get_by_role("link", name="Thread").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Thread")
    await page.get_by_label("Your reply").fill("and third")
    await page.keyboard.press("Control+Enter")
    await expect(page.locator("article .text")).to_have_text(["first light", "and second", "and third"])
    third, second, first = (await v.home(me.id)).items
    assert (first.liked, first.retweeted) == (True, True)
    assert (second.tweet.reply_to_id, third.tweet.reply_to_id) == (first.tweet.id, second.id)


async def test_follow_from_a_profile_and_see_tweets_arrive_live(page, me, v, account):
    # JavaScript's numbers cannot tell this id from the one below it.
    author = await account(id=2**60 + 1, display_name="Zephyrine")
    for number in range(21):
        await v.post(author.id, f"old {number}")
    await go(page, "Search")
    await search(page, "zephyr")
    await page.get_by_role("link", name="Zephyrine").click()
    await button(page, "Follow").click()
    await expect(page.locator(".profile")).to_contain_text("1 follower")
    await page.reload()
    await expect(button(page, "Following")).to_be_visible()
    await go(page, "Following")
    await button(page, "Show more").click()
    await expect(page.get_by_role("article")).to_have_count(21)
    await v.post(author.id, "just now")
    await expect(page.get_by_role("article").first).to_contain_text("just now")


async def test_live_tweets_go_on_after_a_restart(page, me, v, instance):
    await v.post(me.id, "before")
    await expect(page.locator("article .text")).to_have_text(["before"])
    await asyncio.to_thread(instance.stop)
    await asyncio.to_thread(instance.start)
    await v.post(me.id, "after")
    await expect(page.locator("article .text")).to_have_text(["after", "before"])


async def test_search_and_trends(page, me, v, account):
    for user in await asyncio.gather(*(account() for _ in range(30))):
        await v.post(user.id, "🌧️🐦 rain at last #monsoon")
    await v.drain()
    await go(page, "Search")
    await page.get_by_role("link", name="#monsoon").click()
    await expect(item(page, "rain at last")).to_have_count(20)
    await expect(page.get_by_role("article").first.locator(".text a")).to_have_text("#monsoon")
    await search(page, "(" * 20)
    await expect(page.get_by_role("status")).to_contain_text("query")


async def test_an_item_opens_its_explanation(page, me, v):
    await v.post(me.id, "my own")
    await button(item(page, "my own"), "Why this?").click()
    await expect(page.get_by_role("dialog")).to_contain_text(f"is in the feed of @{me.handle}")
    await expect(page.get_by_role("dialog").get_by_role("listitem").filter(has_text="mutes")).to_contain_text(
        "✓"
    )


async def test_for_you_gives_reasons_and_scores_and_stays_until_it_is_refreshed(page, me, v):
    await v.follow(me.id, (await v.get_user(handle="demo_birder")).id)
    await v.drain()
    async with page.expect_response("**/GetForYou?*") as answered:
        await go(page, "For You")
    items = (await (await answered.value).json())["page"]["items"]
    await expect(page.locator("article .context")).to_have_text(
        [each["reason"]["description"] for each in items]
    )
    first = page.locator(f'article[data-id="{items[0]["id"]}"]')
    await first.get_by_role("link", name="Thread").first.click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Thread")
    await page.go_back()
    await expect(page.get_by_role("heading", level=1)).to_have_text("For You")
    await button(first, "Why this?").click()
    await expect(page.get_by_role("row").last).to_have_text(re.compile(r"Score[0-9.]+"))
    await expect(page.get_by_role("dialog")).not_to_contain_text(re.compile("undefined|NaN|✕"))
    await button(page, "Close").click()
    await button(page, "Refresh").click()
    await expect(first).to_have_count(0)


async def test_each_request_shows_the_id_of_its_trace(page, me, collector):
    shown = await page.get_by_role("listitem").filter(has_text="GetHome").locator("code").inner_text()
    wanted = ("gateway: HomeMixerService/GetHome", "home_mixer: HomeMixerService/GetHome")
    trace = await asyncio.to_thread(
        eventually, lambda: (found := collector.traces().get(shown)) and found.has(*wanted) and found
    )
    assert "timeline" in trace.services


@pytest.mark.parametrize("protected", [False, True])
async def test_markup_in_a_tweet_a_name_or_alt_text_stays_text(page, me, v, protected):
    await v.update_user(me.id, display_name=MARKUP, protected=protected)
    text = f'{MARKUP} javascript:alert(1) example.com/"><b>x'
    await page.get_by_label("What is happening?").fill(text)
    await page.locator("[type=file]").set_input_files(picture())
    await page.get_by_label("Description of teal.png").fill(MARKUP)
    await button(page, "Post").click()
    posted = page.get_by_role("article")
    await expect(posted.locator(".text")).to_have_text(text)
    await expect(posted.locator("bdi")).to_have_text(MARKUP)
    await expect(posted.locator("img")).to_have_attribute("alt", MARKUP)
    await expect(posted.locator("img")).to_have_js_property("naturalWidth", 60)
    await expect(posted.locator(".text a")).to_have_attribute("href", "https://example.com/")
    await posted.locator("bdi").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    assert await page.locator("article b, h1 *, img[src=x]").count() == 0
    assert await page.evaluate("window.ran") is None


async def test_the_policy_refuses_markup_even_from_a_script(browser, instance):
    async with await browser.new_page() as page:
        await page.goto(f"http://{instance.http_address}/")
        with pytest.raises(Exception, match="TrustedHTML"):
            await page.evaluate("markup => document.body.innerHTML = markup", MARKUP)


async def test_it_is_usable_by_keyboard_alone(page, me, v):
    keys = page.keyboard
    await keys.press("Tab")
    await keys.type("typed, just like that")
    await keys.press("Tab")
    await keys.press("Tab")
    await keys.press("Enter")
    await expect(typed := item(page, "typed, just like that")).to_be_visible()
    await keys.type("jl")
    await expect(button(typed, "Like")).to_have_attribute("aria-pressed", "true")
    await keys.press("r")
    await expect(page.get_by_label("Your reply")).to_be_focused()
    await keys.press("Escape")
    await expect(page.locator("dialog")).to_have_count(0)
    await expect(typed).to_be_focused()
    await keys.press("Enter")
    await expect(page.get_by_role("heading", name="Thread")).to_be_focused()
    await keys.press("/")
    await expect(page.get_by_role("searchbox")).to_be_focused()
    assert [each.liked for each in (await v.home(me.id)).items] == [True]


async def test_on_a_phone_nothing_is_wider_than_the_screen(page, me, v):
    await page.set_viewport_size(PHONE)
    await v.update_user(me.id, display_name="W" * 100)
    await v.post(me.id, "W" * 280, quote=(await v.post(me.id, "M" * 280)).id)
    await expect(page.get_by_role("article")).to_have_count(2)
    assert await page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    await go(page, "Requests")
    await expect(page.get_by_role("listitem").filter(has_text="GetHome")).to_be_visible()
