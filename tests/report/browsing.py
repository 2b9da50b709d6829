"""A grader's hands and eyes in a browser."""


def on_screen(page, x, y):
    """Where a point of the chart is in the window."""
    script = """([x, y]) => {
        const point = new DOMPoint(x, y).matrixTransform(stage.getScreenCTM());
        return [point.x, point.y];
    }"""
    return page.evaluate(script, [x, y])


def drag(page, *points):
    page.mouse.move(*on_screen(page, *points[0]))
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*on_screen(page, *point))
    page.mouse.up()


def names(page):
    return [text.split("\n")[0] for text in page.locator("#eyes td:first-child").all_inner_texts()]


def card(page, text):
    return page.locator("#cards li", has_text=text)
