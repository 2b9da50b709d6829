from benchmarks.results import Result, Run, load_run, markdown, regressions, save_run


def run_of(*results):
    return Run("python -m benchmarks", "Some CPU", {"numpy": "2.0"}, {"vote": list(results)})


def test_a_saved_run_comes_back_whole(tmp_path):
    run = run_of(Result("a", 0.25, "why", 5, 0.1, plotted=True), Result("b", 1.5, unit="GB"))
    save_run(run, tmp_path / "run.json")
    assert load_run(tmp_path / "run.json") == run


def test_the_table_names_the_hardware_and_leaves_out_empty_columns():
    text = markdown(run_of(Result("a", 0.25, library=5), Result("b", 1.5, unit="GB")))
    assert "Some CPU. numpy 2.0." in text
    assert text.endswith(
        "| Work | mrgpu | Library | Speed-up |\n"
        "| --- | --- | --- | --- |\n"
        "| a | 250 ms | 5 s | 20.0x |\n"
        "| b | 1.5 GB |  |  |\n"
    )


def test_only_a_figure_that_grew_beyond_noise_is_a_regression():
    saved = run_of(*(Result(name, 1) for name in ("slower", "noise", "faster", "gone")))
    now = run_of(
        Result("slower", 1.5), Result("noise", 1.1), Result("faster", 0.1), Result("new", 9)
    )
    assert list(regressions(now, saved)) == ["vote: slower: 1.5 s, was 1 s"]
