"""The words that the simulated models know."""


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


PROSE = _words(
    """the a of and to in that with for on as by from at but or while when after before under over through
    small old quiet bright slow warm distant simple careful early late narrow open steady gentle familiar
    common patient hidden ordinary different important road house water light town field story season door
    letter market garden evening harbour village table journey question answer pattern method reason habit
    traveller neighbour teacher weather bridge island forest valley station machine picture history moment
    finds keeps turns carries follows shows makes leaves holds opens gathers changes reaches remembers
    explains becomes crosses watches builds brings often rarely always slowly again together nearly perhaps
    still already every each some many their its this another much more very then here there far near"""
)
OPENINGS = ("Here is a short", "It is often said", "One way to see", "In simple terms,", "There was once a")
GREETINGS = ("Sure!", "Of course.", "Certainly, here you go:", "Happy to help.", "No problem!")
FAREWELLS = ("Anything else?", "Hope that helps!", "Let me know if you need more.", "Have a good day.")

# What a short question can ask for, by the pattern that names it. The favourites come first.
CHOICES = {
    "animal|pet": _words("Elephant Dog Cat Lion Tiger Dolphin Giraffe Fox Wolf Otter Panda Horse Zebra Bear"),
    "bird": _words("Sparrow Robin Eagle Owl Parrot Falcon Crow Swan Heron Finch Penguin Dove"),
    "colou?r": _words("Blue Red Green Purple Teal Yellow Orange Indigo Crimson Violet Black Amber"),
    "city|town": _words("Paris Tokyo London Rome Kyoto Berlin Lisbon Sydney Cairo Vienna Prague Oslo"),
    "country": _words("Japan France Canada Brazil Italy Spain Peru Kenya India Norway Egypt Chile"),
    "fruit": _words("Apple Mango Banana Orange Pear Peach Cherry Kiwi Grape Lemon Plum Papaya"),
    "vegetable": _words("Carrot Broccoli Spinach Potato Kale Onion Pea Leek Celery Cabbage Radish"),
    "food|dish": _words("Pizza Sushi Pasta Curry Bread Rice Soup Salad Tacos Noodles Cheese"),
    "drink": _words("Water Coffee Tea Lemonade Juice Milk Cocoa Cider Soda Wine"),
    "flower|plant": _words("Rose Tulip Daisy Lily Orchid Sunflower Iris Lotus Peony Poppy"),
    "tree": _words("Oak Maple Pine Willow Birch Cedar Elm Ash Beech Redwood"),
    "sport|game": _words("Soccer Tennis Basketball Chess Swimming Cricket Golf Rugby Hockey Cycling"),
    "instrument": _words("Piano Guitar Violin Cello Flute Drums Trumpet Harp Oboe Clarinet"),
    "job|profession|occupation": _words(
        "Teacher Doctor Engineer Nurse Chef Pilot Baker Farmer Lawyer Artist"
    ),
    "planet": _words("Mars Jupiter Saturn Venus Neptune Earth Mercury Uranus"),
    "language": _words("Python Spanish French English Japanese Rust German Italian Java Hindi"),
    "month": _words("October June May April January July March December August September"),
    "weekday|day": _words("Friday Tuesday Monday Wednesday Saturday Thursday Sunday"),
    "letter": _words("Q M A K R S Z X E G B T"),
    "coin|heads": _words("Heads Tails"),
    "name": _words("Alice Emma James Oliver Maya Liam Sofia Noah Clara Ethan Lena Omar"),
    "word|noun|thing|object": _words("Serendipity Lantern River Cloud Stone Echo Harbour Chair Ember Book"),
}
