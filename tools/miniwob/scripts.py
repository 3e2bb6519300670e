"""One script for each MiniWoB++ task that is tried. A function's name is its task's."""

import calendar
import operator
import re
from datetime import datetime

SCRIPTS = {}
NUMBER = r"-?\d+"


def solves(*others):
    def add(script):
        SCRIPTS.update(dict.fromkeys([script.__name__.replace("_", "-"), *others], script))
        return script

    return add


@solves()
def click_button(e):
    e.click("button", e.asks(r'"(.*?)"'))


@solves()
def click_button_sequence(e):
    e.click("button", "ONE")
    e.click("button", "TWO")


@solves()
def click_link(e):
    e.click(None, e.asks(r'"(.*?)"'), state="clickable")


@solves("click-checkboxes-large", "click-checkboxes-transfer", "click-option")
def click_checkboxes(e):
    for words in e.asks(r"Select (.*?) and click Submit").split(", "):
        if words != "nothing":
            e.click(None, words)
    e.submit()


@solves()
def choose_list(e):
    e.do("select", e.one("combobox"), e.asks(r"Select (.*?) from the list"))
    e.submit()


@solves()
def click_scroll_list(e):
    e.do("select", e.one("listbox"), e.asks(r"Select (.*?) from the scroll").split(", "))
    e.submit()


@solves()
def click_dialog(e):
    e.click("button", "Close")


@solves()
def click_dialog_2(e):
    e.click("button", e.asks(r'labeled "(.*?)"').replace("x", "Close"))


@solves()
def click_tab(e):
    e.click("tab", e.asks(r"(Tab #\d)"))


@solves("click-tab-2-hard", "click-collapsible-2")
def click_tab_2(e):
    words = e.asks(r'"(.*?)"')
    for tab in e.all("tab"):
        e.click("tab", tab.words)
        if e.all(None, words, state="clickable"):
            return e.click(None, words, state="clickable")


@solves()
def click_collapsible(e):
    e.click("tab")
    e.submit()


@solves()
def click_menu(e):
    *way, last = e.asks(r"Select (\S+)").split(">")
    for words in way:
        e.do("hover", e.one("menuitem", words))
    e.click("menuitem", last)


@solves()
def click_menu_2(e):
    words = e.asks(r'item labeled "(.*?)"')
    e.click("button", "Menu")
    if not e.all("menuitem", words):
        e.do("hover", e.one("menuitem", "Playback"))
    e.click("menuitem", words)


@solves()
def click_pie(e):
    words = e.asks(r'labeled "(.*?)"')
    e.click(None, "+")
    e.do("wait", seconds=1.5)
    e.click(None, words)


@solves()
def click_widget(e):
    kind = e.asks(r'"(.*?)"')
    e.click({"text": "textbox", "textarea": "textbox"}.get(kind, kind))


@solves()
def click_color(e):
    e.click(None, e.asks(r"Click on the (\w+) colored"), state="clickable")


@solves()
def click_shape(e):
    e.click(None, e.asks(r"Click on an? (.*?) "), state="clickable")


@solves()
def focus_text(e):
    e.click("textbox")


@solves()
def focus_text_2(e):
    e.do("click", e.all("textbox")[int(e.asks(r"the (\d)")) - 1])


@solves("enter-text-dynamic")
def enter_text(e):
    e.fill(e.asks(r'"(.*?)"'))
    e.submit()


@solves()
def enter_text_2(e):
    words, case = e.asks(r'"(.*?)" in all (upper|lower)')
    e.fill(getattr(words, case)())
    e.submit()


@solves()
def enter_password(e):
    for number in (0, 1):
        e.fill(e.asks(r'"(.*?)"'), number)
    e.submit()


@solves()
def enter_date(e):
    month, day, year = e.asks(r"(\d+)/(\d+)/(\d+)")
    e.fill(f"{year}-{month}-{day}")
    e.submit()


@solves()
def enter_time(e):
    e.fill(f"{datetime.strptime(e.asks(r'Enter (.*?M) as'), '%I:%M %p'):%H:%M}")
    e.submit()


def pick_date(e):
    month, day = map(int, e.asks(r"(\d+)/(\d+)/2016"))
    e.click("textbox", state="readonly")
    for _ in range(12):
        if any(calendar.month_name[month] in node.words for node in e.nodes):
            break
        e.click(None, "Prev")
    e.click("link", str(day))


@solves("choose-date-easy")
def choose_date(e):
    pick_date(e)
    e.submit()


@solves()
def book_flight(e):
    best, *places = e.asks(r"the (\w+) one-way flight from: (.*?) to: (.*?) on ")
    for number, place in enumerate(places):
        e.fill(place, number)
        fits = [n for n in e.all(inside=e.all("list")[0]) if place in n.words]
        e.do("click", next((n for n in fits if f"({place})" in n.words), fits[0]))
    pick_date(e)
    e.click("button", "Search")
    book(e, best)


def book(e, best):
    buttons = e.matching(r"Book .*\$\d+")
    prices = [int(node.words.split("$")[1]) for node in buttons]
    times = [[*map(int, re.findall(r"\d+", n.words))] for n in e.matching(r"\d+h \d+m")]
    values = times if best in ("shortest", "longest") else prices
    choose = min if best in ("shortest", "cheapest") else max
    e.do("click", buttons[values.index(choose(values))])


@solves()
def buy_ticket(e):
    book(e, e.asks(r"with the (\w+)"))


@solves()
def login_user(e):
    for number, text in enumerate(e.asks(r'"(.*?)".*?"(.*?)"')):
        e.fill(text, number)
    e.click("button", "Login")


@solves()
def login_user_popup(e):
    for number, text in enumerate(e.asks(r'"(.*?)".*?"(.*?)"')):
        e.do("click", e.all("textbox")[number])
        if e.all("button", "Cancel"):
            e.click("button", "Cancel")
        e.fill(text, number)
    e.click("button", "OK")


@solves("multi-orderings")
def multi_layouts(e):
    wanted = e.asks(r"for (.*?) movies directed by (.*?) from year (\d+)")
    labels = e.matching(r"(?!Search for).*?(Genre|Director|Year|Date).*")
    labels = [n.words for n in labels if n.role not in ("textbox", "row")]
    for number, label in enumerate(dict.fromkeys(labels)):
        e.fill(wanted[0 if "Genre" in label else 1 if "Director" in label else 2], number)
    e.do("click", e.matching(r"Submit|Search|Go!")[-1])


@solves()
def copy_paste(e):
    empty, full = sorted(e.all("textbox"), key=lambda node: node.words)
    e.do("press", "Control+a", ref=full.ref)
    e.do("press", "Control+c")
    e.do("press", "Control+v", ref=empty.ref)
    e.submit()


@solves()
def scroll_text(e):
    e.fill(e.one("textbox").words.split()[-1].strip(".,"), 1)
    e.submit()


@solves()
def sign_agreement(e):
    if "Scroll" not in e.asks(r"(.{12})"):
        return e.click("button", "Cancel")
    name, button = e.asks(r'name "(.*?)" then press "(.*?)"')
    for _ in range(40):
        if "disabled" not in e.all("textbox")[1].states:
            break
        e.do("hover", e.one("textbox"), scroll="down")
    e.fill(name, 1)
    e.click("button", button)


@solves()
def find_word(e):
    words = e.one("paragraph").words.split()
    place = e.asks(r"Find the (\d+|last)")
    e.fill(words[-1 if place == "last" else int(place) - 1].strip(".,"))
    e.submit()


@solves()
def text_transform(e):
    e.fill("".join(node.words for node in e.matching(r"\w")[:-1]))  # The last counts episodes.
    e.submit()


@solves()
def read_table(e):
    e.fill(e.one("cell", after=e.one("cell", e.asks(r"value of (.*?) into"))).words)
    e.submit()


@solves()
def simple_arithmetic(e):
    a, sign, b = e.asks(r"(\d+) ([-+x]) (\d+) =")
    e.fill({"+": operator.add, "-": operator.sub, "x": operator.mul}[sign](int(a), int(b)))
    e.submit()


@solves()
def guess_number(e):
    low, high = 0, 9
    for _ in range(5):
        e.fill(guess := (low + high) // 2, role="spinbutton")
        e.submit()
        if e.all(None, "START"):
            return
        low, high = (guess + 1, high) if e.asks(r"(higher|lower)") == "higher" else (low, guess - 1)


@solves()
def use_spinner(e):
    steps = int(e.asks(rf"Select ({NUMBER})"))  # The field refuses keys.
    for _ in range(abs(steps)):
        e.click(look="spinner-up" if steps > 0 else "spinner-down")
    e.submit()


def slide(e):
    steps = int(e.asks(rf"Select ({NUMBER})")) - int(e.matching(NUMBER)[0].words)
    for _ in range(abs(steps)):
        key = "ArrowRight" if steps > 0 else "ArrowLeft"
        e.do("press", key, ref=e.one(look="slider-handle").ref)


@solves()
def use_slider(e):
    slide(e)
    e.submit()


@solves()
def form_sequence(e):
    slide(e)
    e.do("click", e.all("checkbox")[int(e.asks(r"click the (\d)")) - 1])
    e.submit()


@solves()
def form_sequence_3(e):
    option, button = e.asks(r'Choose (.*?) from.*?"(.*?)"')
    e.do("select", e.one("combobox"), option)
    e.do("press", "Escape")
    e.click("button", button)


@solves()
def use_autocomplete(e):
    first, last = e.asks(r'starts with "(.*?)"(?: and ends with "(.*?)")?')
    e.fill(first)
    e.do("click", e.matching(f"(?={first}).*{last or ''}")[-1])
    e.submit()


@solves()
def search_engine(e):
    words, place = e.asks(r'enter "(.*?)".*? the (\d+)')
    e.fill(words)
    e.click("button", "Search")
    page, place = divmod(int(place) - 1, 3)
    if page:
        e.click("link", str(page + 1))
    e.do("click", e.all("link")[place])


@solves()
def navigate_tree(e):
    words = e.asks(r'named "(.*?)"')
    while not e.all(None, words):
        e.click(look="expandable-hitarea")
    e.click(None, words)


@solves()
def phone_book(e):
    name, what = e.asks(r"Find (.*?) in the contact book and click on their (\w+)")
    while not e.all("heading", name):
        e.click("link", ">")
    ways = e.all(state="clickable", after=e.one("heading"))
    e.do("click", ways[["phone", "email", "address"].index(what)])


@solves()
def social_media(e):
    user, button = e.asks(r'user (@\w+), click on the "(.*?)"')
    if button in ("Reply", "Retweet", "Like"):
        return e.click(look=button.lower(), after=e.one(None, user))
    e.click(look="more", after=e.one(None, user))
    e.do("click", e.matching(f"{button}.*")[0])


@solves("email-inbox-delete", "email-inbox-forward", "email-inbox-important", "email-inbox-reply")
def email_inbox(e):
    sender, task = e.asks(r"email by (\w+) and (.*?)(?: Primary|$)")
    if "trash" in task or "star" in task:
        return e.click(look="trash" if "trash" in task else "star", after=e.one(None, sender))
    e.click(None, sender)
    e.click(None, "Reply" if "reply" in task else "Forward")
    e.fill(re.search(r'"(.*)"|to (\w+)\.$', task)[1 if "reply" in task else 2])
    e.click(look="send")


@solves()
def terminal(e):
    ending = e.asks(r"(no file extension|extension \S+)").split()[-1]
    e.fill("ls")
    e.do("press", "Enter")
    names = e.nodes[e.nodes.index(e.matching(r".*\bls")[0]) + 1].words.split()
    name = next(n for n in names if ("." not in n if ending == "extension" else n.endswith(ending)))
    e.fill(f"rm {name}")
    e.do("press", "Enter")


@solves()
def ascending_numbers(e):
    for number in "12345":
        e.click(None, number)


@solves()
def find_greatest(e):
    cards = [node for node in e.matching(NUMBER) if "clickable" in node.states]
    e.do("click", max(cards, key=lambda node: int(node.words)))
    e.submit()


@solves()
def odd_or_even(e):
    for at, node in enumerate(e.matching(NUMBER)[:3]):
        e.do("click", e.all("button", "Odd" if int(node.words) % 2 else "Even")[at])
    e.submit()


@solves()
def drag_box(e):
    e.do("click", e.one(None, "s"), drag_to=e.one(None, "L").ref)
    e.submit()


@solves()
def drag_items(e):
    name, where = e.asks(r"Drag (\w+) (.*?)\.")
    items = [node for node in e.all(inside=e.all("list")[0]) if node.words]
    at = [node.words for node in items].index(name)
    ways = {"top": 0, "bottom": -1, "up": at - 1, "down": at + 1}
    named = [place for word, place in ways.items() if word in where.split()]
    place = named[0] if named else int(re.search(r"\d", where)[0]) - 1
    e.do("click", items[at], drag_to=items[place].ref)


@solves()
def drag_sort_numbers(e):
    for place in range(4):
        items = [node for node in e.all(inside=e.all("list")[0]) if node.words][place:]
        if (least := min(items, key=lambda node: int(node.words))) is not items[0]:
            e.do("click", least, drag_to=items[0].ref)
    e.submit()
