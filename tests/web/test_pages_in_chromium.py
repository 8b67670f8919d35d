"""The pages as people use them. The labels are given by a script."""

import openpyxl
import pytest

from tests.endpoint import sums
from tests.review.support import HUMAN, is_right
from tests.web.chromium import chromium, visitor
from tests.web.server import TOKEN, sums_spec

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=\"document.title='ran'\"></div><script>document.title='ran'</script>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()


def shows_as_text(page):
    expect(page.locator("main")).to_contain_text(MARKUP)
    assert page.locator("main img, main script").count() == 0
    assert page.title() != "ran"


def move_on(page, key):
    ticket = page.get_attribute("#card", "data-ticket")
    page.keyboard.press(key)
    expect(page.locator(f"#card[data-ticket={ticket}]")).to_be_hidden()


def label_by_keyboard(page, count, right="1", wrong="2"):
    card = page.locator("#card")
    for _ in range(count):
        expect(card).to_be_visible()
        prompt, output = (card.locator(f".{part}").inner_text() for part in ("prompt", "output"))
        move_on(page, right if is_right(prompt, output) else wrong)


def write_questions(path):
    book = openpyxl.Workbook()
    book.active.title = "旧题"
    for row in (("问题", "答案"), ("an old question", "its answer")):
        book.active.append(row)
    sheet = book.create_sheet("新题")
    sheet.append(("用户怎么问", "答案", "类别"))
    for row in sums(4):
        sheet.append((f"{row['prompt']} {MARKUP}", row["completion"], MARKUP))
    book.save(path)
    return path


def test_from_upload_to_labels_to_leaderboard(browser, server, tmp_path):
    with visitor(browser, server, TOKEN, refusals=1) as page:
        follow(page, "New evaluation")
        page.set_input_files("#file", write_questions(tmp_path / "客服 问答.xlsx"))
        page.get_by_label("Sheet").select_option("新题")
        expect(page.locator(".preview")).to_contain_text("用户怎么问")
        page.check("input[name=model][value=good]")
        expect(page.locator("#reading .alert")).to_contain_text("Choose it below")
        press(page, "Start")
        expect(page.locator("#start-alert")).to_contain_text("Choose data that can be read")
        page.locator("[data-role=prompt]").select_option(label="用户怎么问")
        expect(page.locator(".preview th").first).to_contain_text("Prompt")
        expect(page.locator("#reading")).to_contain_text("4 rows were read")
        shows_as_text(page)

        page.check("input[name=model][value=half]")
        page.locator(".metric [name=type]").select_option("number")
        press(page, "Add a metric")
        people = page.locator(".metric").last
        people.locator("[name=type]").select_option("human")
        people.get_by_label("Passing labels").fill("好")
        people.get_by_label("Failing labels").fill("差，离题")
        people.get_by_label("Guideline").fill(MARKUP)
        page.fill("[name=title]", f"good or half {MARKUP}")
        press(page, "Try 3 rows")
        expect(page.locator("#try .badge")).to_have_count(6)
        shows_as_text(page)
        press(page, "Estimate the cost")
        expect(page.locator("#forecast")).to_contain_text("Calls8")
        press(page, "Start")
        expect(page.locator("h1 + .badge")).to_have_text("Awaiting labels")
        report, run = page.url, page.url.rpartition("/")[2]

        follow(page, "People")
        page.get_by_label("Name", exact=True).fill("小王")
        press(page, "Make a token")
        expect(page.locator("#people")).to_contain_text("小王")
        token = page.input_value("#made input")
        page.goto(report)
        label_as_labeller(browser, server, token, run, tmp_path)

        expect(page.locator("h1 + .badge")).to_have_text("Completed")
        page.reload()
        half = page.locator("#totals tbody tr", has_text="half")
        expect(half).to_contain_text("62.5")
        shows_as_text(page)
        for name in ("human", "number"):
            page.locator(f"[type=range][name$={name}]").fill("0")
            expect(half).to_contain_text("50.0")
        expect(page.locator("#alert")).to_contain_text("nothing would count")
        page.locator("[type=range][name$=number]").fill("1")
        page.locator("[type=range][name$=human]").fill("4")
        expect(half).to_contain_text("70.0")
        with page.expect_navigation():
            press(page, "Save weights")
        assert server.client.call("GET", f"/runs/{run}/report")["models"]["half"]["score"] == 70
        with page.expect_download() as download:
            page.get_by_role("link", name="Excel").click()
        assert download.value.suggested_filename.endswith(".xlsx")

        read_responses(page)
        page.goto(report)
        page.get_by_label("Name of the new leaderboard").fill(f"榜/{MARKUP}")
        press(page, "Add")
        expect(page.locator("h1")).to_contain_text("榜/")
        expect(page.locator("tbody tr b")).to_have_text(["100.0", "70.0"])
        shows_as_text(page)
        with page.expect_navigation():
            page.get_by_role("button", name="Remove").first.click()
        expect(page.locator("tbody tr b")).to_have_text(["70.0"])
        follow(page, "half")
        expect(page.locator("tr", has_text=run)).to_contain_text("70.0")


def label_as_labeller(browser, server, token, run, folder):
    """Label all by the sum, and then change one label, which must be on the model `half`."""
    with visitor(browser, server, token, locale="zh-CN", refusals=1) as page:
        page.click(f"a[href^='/label/{run}']")
        label_by_keyboard(page, 3)
        shows_as_text(page)
        assert "half" not in page.content() and "good or" not in page.content()
        page.keyboard.press("ArrowLeft")
        expect(page.locator("[aria-pressed=true]")).to_have_count(1)

        with page.expect_download() as download:
            press(page, "下载表格")
        download.value.save_as(path := folder / "labels.xlsx")
        book = openpyxl.load_workbook(path)
        book.worksheets[0]["E3"] = "还行"
        book.save(path)
        page.set_input_files("#workbook [type=file]", path)
        expect(page.locator("#alert")).to_contain_text("第 3 行：'还行' 不是有效的标签")
        for _, prompt, _, output, label, *_ in book.worksheets[0].iter_rows(min_row=2):
            label.value = "好" if is_right(prompt.value, output.value) else "差"
        book.save(path)
        page.set_input_files("#workbook [type=file]", path)
        expect(page.locator("#imported")).to_contain_text("新增 3 条")
        expect(page.locator("#finished")).to_be_visible()

        page.reload()
        expect(page.locator("#finished")).to_be_visible()
        pass_a_wrong_answer(page)
        press(page, "English")
        expect(page.locator("#review")).to_contain_text("6 of 6 labelled")


def pass_a_wrong_answer(page):
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#card")).to_be_visible()
    while page.locator("[aria-pressed=true]").get_attribute("data-label") != "差":
        move_on(page, "ArrowLeft")
    page.keyboard.press("n")
    page.keyboard.type("close enough, 1 off\n")
    move_on(page, "1")


def read_responses(page):
    follow(page, "Responses")
    expect(page.locator(".item")).to_have_count(8)
    page.get_by_label("Model").select_option("half")
    page.get_by_label("Side by side with").select_option("good")
    page.get_by_label("Search").fill("What is 3")
    page.get_by_label("Outcome").select_option("missed")
    press(page, "Show")
    expect(page.locator(".item .output")).to_have_text(
        ["The answer is 1004.", "The answer is 1003."]
    )
    page.locator("summary", has_text="human").first.click()
    expect(page.locator("details[open]")).to_contain_text("小王")
    shows_as_text(page)
    follow(page, "Compare models")
    expect(page.locator("#verdict")).to_contain_text("-30.0")
    shows_as_text(page)


def test_auditing_a_judge_that_was_defined_in_the_form(browser, server):
    with visitor(browser, server, TOKEN) as page:
        page.goto("/new")
        page.select_option("#source", "private")
        page.check("input[name=model][value=half]")
        press(page, "Add a metric")
        page.select_option(".metric [name=type]", "judge_score")
        page.select_option(".metric [name=judge]", "judge")
        page.locator("[name=rubric]:enabled").select_option("")
        page.fill("[name=prompt]", "${prompt}\n${output}")
        page.fill("[name=range]", "1, 5")
        press(page, "Start")
        expect(page.locator("h1 + .badge")).to_have_text("Completed")
        follow(page, "Audit the judge")
        press(page, "Draw a sample")
        follow(page, "Label responses")
        label_by_keyboard(page, 4, right="5", wrong="2")
        follow(page, "See the results")
        expect(page.locator("#corrected td")).to_contain_text(["half", "4", "50.0", "62.5"])
        expect(page.locator(".tiles b")).to_contain_text(["50.0%", "100.0%"])


def test_the_form_of_every_metric_makes_a_spec_that_is_accepted(browser, server):
    upload = {"file": ("forms.csv", b"prompt,completion,letter,output\n1+1?,2,B,2\n")}
    server.http.post("/api/v1/datasets", files=upload).raise_for_status()
    needed = {"pattern": r"\d", "baseline": "good", "schema": '{"type": "number"}'}
    with visitor(browser, server, TOKEN) as page:
        page.goto("/new")
        page.select_option("#source", "forms")
        expect(page.locator("[name=column][value=output]")).to_be_checked()
        page.check("input[name=model][value=good]")
        kinds = page.locator(".metric [name=type] option").evaluate_all("o => o.map(x => x.value)")
        assert {"match", "cosine", "judge_pair", "human", "long"} <= set(kinds)
        for kind in sorted(kinds, key="choice".__eq__):
            if kind == "choice":
                page.locator("[data-role=completion]").select_option(label="letter")
                expect(page.locator(".preview th", has_text="letter")).to_contain_text("Reference")
            page.select_option(".metric [name=type]", kind)
            for name, text in needed.items():
                if page.locator(f"[name={name}]:enabled").count():
                    page.fill(f"[name={name}]", text)
            with page.expect_response("**/new/forecast") as reply:
                page.click("[value=forecast]")
            assert reply.value.ok, (kind, reply.value.text())
            expect(page.locator("#forecast .tiles")).to_be_visible()


def test_stopping_resuming_and_deleting_a_run(browser, server, upstream, monkeypatch):
    monkeypatch.setattr(upstream, "latency", 60)
    spec = sums_spec(4, name="slow")
    spec["datasets"]["sums"]["metrics"]["people"] = HUMAN
    run = server.client.call("POST", "/runs", {"spec": spec})["run"]
    with visitor(browser, server, TOKEN) as page:
        row = page.locator("tr", has_text=run)
        expect(row).to_contain_text("Running")
        with page.expect_navigation():
            row.get_by_role("button", name="Stop").click()
        upstream.latency = 0
        row.get_by_role("button", name="Resume").click()
        expect(row).to_contain_text("Awaiting labels")
        row.get_by_role("button", name="Delete").click()
        expect(row).to_have_count(0)
    assert server.http.get(f"/api/v1/runs/{run}").status_code == 404


def test_mistakes_are_explained_in_chinese(browser, server, tmp_path):
    with visitor(browser, server, TOKEN, locale="zh-CN", refusals=4) as page:
        page.goto("/new")
        page.set_input_files("#file", write_questions(tmp_path / "错题.xlsx"))
        page.get_by_label("工作表").select_option("新题")
        expect(page.locator("#reading .alert")).to_have_text(
            "错题.xlsx，工作表“新题”，第 2 行：没有识别出问题所在的列，请在下面选择。"
        )
        page.locator("[data-role=prompt]").select_option(label="用户怎么问")
        expect(page.locator("#reading")).to_contain_text("已读取 4 行")
        page.check("input[name=model][value=good]")
        page.select_option(".metric [name=type]", "regex")
        page.fill("[name=pattern]", f"({MARKUP}")
        press(page, "试跑 3 行")
        expect(page.locator("#start-alert")).to_contain_text("不是合法的正则表达式")
        assert page.locator("main img, main script").count() == 0

        page.select_option(".metric [name=type]", "match")
        page.fill("[name=weight]", "0")
        press(page, "开始评测")
        expect(page.locator("#start-alert")).to_have_text("请至少添加一个权重大于 0 的指标。")

        follow(page, "成员")
        page.get_by_label("名称", exact=True).fill("admin")
        press(page, "生成令牌")
        expect(page.locator("#alert")).to_have_text("名称 'admin' 已被使用。")
        page.goto("/runs/nothing")
        expect(page.locator("main")).to_contain_text("找不到评测 'nothing'。")
