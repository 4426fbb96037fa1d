"""The words by which the end of a sentence is told from an abbreviation or an initial.

They are English, with the commonest abbreviations of a few other languages. Abbreviations are
written without their last full stop.
"""


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These stand before a name, so they end no sentence. Their case counts: "5 ms." may end one.
TITLES = _word_set(
    """Mr Mrs Ms Mx Messrs Prof Rev Hon Pres Gov Sen Rep Gen Col Maj Capt Lt Sgt Cpl Adm Cmdr Supt
    Mt Hr Fr Sra Srta Dra Mme Mlle Dipl Ing"""
)
# These lead on to something, so they end no sentence. Some are also written with a space: "z. B.".
CONNECTIVES = _word_set(
    """e.g i.e eg ie cf viz vs a.k.a w.r.t p.s n.b z.b d.h u.a bzw vgl ggf evtl sog inkl zzgl
    p.ej p.ex bijv т.е напр см"""
)
# These often stand before a capital, as in "St. Louis" or "incl. VAT", but may end a sentence.
BEFORE_CAPITAL = _word_set(
    """dr st jr sr inc ltd co corp bros dept univ assn ave blvd rd natl intl govt asst assoc al
    approx appr aprox ca incl excl esp attn v"""
)
# In lower case, these are whole words unless a number follows: "no. 4".
ALSO_WORDS = _word_set("no art fig mar sat sun wed apt")
TIMES_OF_DAY = _word_set("a.m p.m")
ABBREVIATIONS = (
    BEFORE_CAPITAL
    | ALSO_WORDS
    | _word_set(
        """etc max min sec ref ext est temp resp abbr abbrev misc avg qty amt acct encl mgr mgmt mfg
        bldg tel nr n° nº nos abs figs eq eqn vol vols ch chap sect para p pp pg ff ed eds ibid op
        cit ver rev hr hrs mins secs mo mos yr yrs wk wks lb lbs oz pt qt gal tsp tbsp doz pkg pcs
        sq cu ft yd yds mi deg esq jan feb apr jun jul aug sep sept oct nov dec mon tue tues thu
        thur thurs fri calif fla usw bspw mio mrd pág núm"""
    )
)

# In lower case, these carry a sentence on. None is taken for a name.
FUNCTION_WORDS = _word_set(
    """a about after all also an and any are as at be because been before between both but by can
    could did do does during each every for from had has have he her here his how i if in into is it
    its just may me might more most must my no nor not now of off on once only onto or our out over
    per said says shall she should since so some still such than that the their them then there
    these they this those through to too under unless until up us via was we were what when where
    whether which while who whose why will with within without would yet you your asked replied
    der die das den dem des ein eine und oder mit von zu im am auf ist sind wird werden
    le la les un une du de et ou en dans pour par sur est sont el los las y o con para por que es"""
)
# With a capital, these start a sentence. None is taken for a surname.
OPENERS = (FUNCTION_WORDS - _word_set("may will de du la le el von der den des o y")) | _word_set(
    """nobody nothing none never neither either everyone everybody everything someone somebody
    something sometimes anyone anything another other others many much few several one two three
    first second next last later finally however otherwise instead therefore thus although though
    afterwards meanwhile today tomorrow yesterday always often usually again even yes please thanks
    let don doesn isn use run see ask call add take bring try check make keep get go set put open
    click press choose select install send tell note remember pick start stop wait find give visit
    contact people users prices results"""
)
# A lone capital after one of these is a label or a word, and no initial: "plan B".
BEFORE_LETTER = _word_set(
    """plan vitamin option appendix annex exhibit schedule section part figure table grade class
    type group team model series size row column gate terminal platform building block wing room
    zone level phase step stage point side drive letter key press hepatitis category tier variant
    version generation war am"""
)
# These go on from a time of day: "9 a.m. Monday".
AFTER_TIME = _word_set(
    """Monday Tuesday Wednesday Thursday Friday Saturday Sunday Eastern Central Pacific January
    February March April May June July August September October November December"""
)
# These show that a number with a full stop is a German ordinal: "3. Mai", "am 3.".
GERMAN_MONTHS = _word_set("Januar Februar März Mai Juni Juli Oktober Dezember")
BEFORE_GERMAN_ORDINAL = _word_set("am im vom zum zur beim dem den der")
