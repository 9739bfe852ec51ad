"""Words that say nothing about whose value they were taken from."""

# Never a telling part of a name, an address or a note.
COMMON = frozenset(
    """
    the and for with from that this has have had was were are not but you your our his her its they them will can all
    any who per via out off yes none null true false unknown please thanks mrs miss mister prof van von der den del
    street road lane avenue ave drive court place square way close boulevard blvd suite apt apartment flat unit floor
    building house box north south east west new old upper lower city town county state united states kingdom
    inc ltd llc company group bank info mail admin support sales billing contact customer user test example
    am an as at be by do go he hi id if in is it me mr ms my no of oh ok on or so to up us we
    """.split()  # noqa: SIM905
)
# Names of people that a sentence, a product or a date may hold anyway.
ALSO_A_WORD = frozenset(
    """
    april art august autumn baker ball banks bar bass bean bell berry best bill bird bishop black blue bond booth
    branch brand bridge bridges brooks brown bush butler buck call camp carpenter carrier case cash castle chance
    chase cherry church clay cook cross crystal dale dawn day dean dear drew early english faith farmer field fields
    fisher flowers ford forest fox frank free french frost gates glass gold golden good grace grant gray green grey
    guy hall hand hardy head hill holder holly hood hope horn hunt hunter jack joy june key king knight lake lamb land
    law little long love low major man mark marks marsh mason max may mills moon page park parks pat patient penny
    plus porter post potter power powers price rain ray read reed rice rich rivers rob rose ruby rush sage sharp short
    silver small smart snow spring stark steel stone storm strong sue summer sun swift turner walker wall ward ware
    waters weeks wells white winter wise wolf wood woods young
    """.split()  # noqa: SIM905
)
