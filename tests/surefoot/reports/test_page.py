import base64
from xml.etree import ElementTree

from bs4 import BeautifulSoup

from surefoot.reports.page import Section, Table, new_figure, write_page

NAME = r"<script>alert(1)</script> $\nonsense$ & 東京"


def test_names_stay_text_everywhere(tmp_path):
    figure, axes = new_figure()
    axes.barh([f"{NAME} {number}" for number in range(12)], range(12), label=NAME)
    axes.set_title(NAME + "\x07")
    axes.legend()
    table = Table([NAME, "Cost"], [[NAME, "-1,200.5"]])
    write_page(tmp_path / "page.html", NAME, [Section(NAME, [NAME, table, figure])], [NAME])

    page = BeautifulSoup((tmp_path / "page.html").read_text(encoding="utf-8"), "html.parser")
    assert not page.select("script, link, [href]")
    assert [tag.text for tag in page.select("title, h1, h2, p, .text")] == [NAME] * 7
    assert [tag.text for tag in page.select(".number")] == ["Cost", "-1,200.5"]
    kind, content = page.img["src"].split(",")
    drawn = [tag.text for tag in ElementTree.fromstring(base64.b64decode(content)).findall(".//{*}text")]
    assert kind == "data:image/svg+xml;base64" and drawn.count(NAME) == 2 and f"{NAME} 11" in drawn
