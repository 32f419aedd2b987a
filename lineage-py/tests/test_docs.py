import re


def test_the_examples_of_the_manual_run(root, tmp_path, monkeypatch, capsys):
    manual = (root / "docs/python.md").read_text(encoding="utf-8")
    (tmp_path / "fixtures").symlink_to(root / "fixtures")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        if "Database(" not in example:
            exec(example, names)
    printed = capsys.readouterr().out
    [first_output] = re.findall(r"```text\n(.*?)```", manual, re.DOTALL)
    assert printed.startswith(first_output)
    assert "('id', 'total') 120" in printed
    assert "['public.mailing.address']" in printed
