from tests.report.samples import result

from clustergate.report import outlines
from clustergate.report.blocks import Facts, Heading, Listing, TableRow


def test_a_new_section_is_one_function_and_reaches_every_medium(monkeypatch):
    def sizes(evaluation, background):
        yield Heading("Sizes")
        yield Facts([("Largest", "a <b> run")])
        yield Listing(["Run", "Cases"], [TableRow([r.name, str(r.cases)]) for r in evaluation.runs])

    monkeypatch.setattr(outlines, "SECTIONS", [*outlines.SECTIONS, sizes])
    assert "Sizes\nLargest: a <b> run\nRun          Cases\nsupport-bot  108" in result().to_text()
    assert "- **Largest:** a &lt;b&gt; run" in result().to_markdown()
    assert "| support-bot | 108 |" in result().to_markdown()
    assert "<dt>Largest</dt><dd>a &lt;b&gt; run</dd>" in result().to_html()
    assert '>support-bot</td><td class="short">108</td>' in result().to_html()
