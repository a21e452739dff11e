"""Reports in real Firefox."""


def test_a_report_opens_at_a_phones_width_and_prints(firefox, run, tmp_path):
    run("simulate", "--preset", "ukb", "-n", 300, "-o", "people.csv")
    run("select", "people.csv", "-c", "uspstf2021", "--report", "selected", "-o", "out.csv")
    firefox.set_viewport(320)
    firefox.get(next((tmp_path / "selected").glob("*.html")).as_uri())
    assert firefox.execute_script("return innerWidth") == 320
    assert firefox.find_element("tag name", "h1").is_displayed()
    assert firefox.pdf("A4").startswith(b"%PDF")
