"""Tells which of the C library's functions and variables may reach outside a call.

Those with a model never come here. Of the rest, only the ones listed are known to do nothing but compute.
"""

import re
from collections.abc import Mapping
from typing import Any

_MATHEMATICS = """
    a?(sin|cos|tan)h? atan2 sincos exp(2|10|m1)? log(2|10|1p|b)? [il]logb pow sqrt cbrt hypot erfc? [lt]?gamma
    [jy][01n] ceil floor trunc l?l?(round|rint) roundeven nearbyint fmod remainder remquo drem fabs copysign
    nan fdim fma f(max|min)(imum)?(_?mag)?(_num)? frexp ldexp modf scalb(l?n)? significand
    totalorder(mag)? u?fromfpx? [gs]etpayload canonicalize [fd](add|sub|mul|div|fma|sqrt)
    next(after|toward|up|down) c(abs|arg|imag|real|onj|proj|exp|log|log10|pow|sqrt) ca?(sin|cos|tan)h?
    (__)?(isnan|isinf|finite) __(fpclassify|signbit|issignaling|iseqsig)
"""
_PRECISION = "(f|l|f32|f64|f128|f32x|f64x)?(_r)?"
_ROUNDING_AND_FLAGS = (
    "fe(get|set)(round|env|mode|exceptflag) fe(clear|raise|test|hold|get|enable|disable)except feupdateenv"
)
_COMPILER_HELPERS = "__(mul|div)[hsdxt]c3 __u?(div|mod)ti3 __stack_chk_fail"
_TEXT = """
    wcs(n?(cpy|cat|cmp|casecmp)|r?chr|str|c?spn|pbrk|tok|coll|xfrm|width|to(u?ll?|[iu]max|f|l?d)) wcpn?cpy
    isw[a-z]+ tow[a-z]+ wc(type|trans|width) btowc wctob mbr?(len|towc) mbsinit wcr?tomb mbs(n?r)?towcs
    wcs(n?r)?tombs mbrtoc(8|16|32) c(8|16|32)rtomb __ctype_get_mb_cur_max (__isoc99_)?v?sw(printf|scanf)
    strverscmp rawmemchr memfrob swab a64l fnmatch reg(comp|exec|error|free) (__xpg_)?strerror_r
    q?[ef]cvt_r q?gcvt strfrom[dfl] strtof(32|64|128)x? inet_(pton|ntop|aton|addr|network)
"""
# Bitcode that was compiled with _FORTIFY_SOURCE calls these.
_FORTIFIED = "__(mem(cpy|pcpy|move|set)|st[rp]n?cpy|strn?cat|v?sn?printf|explicit_bzero)_chk"
# mktime and localtime_r are missing, because they read the machine's time zone.
_DATES = "gmtime_r timegm difftime asctime_r str[fp]time"
_OTHERS = """
    __errno_location fileno ffsl?l? lfind lsearch insque remque rand_r [ejn]rand48
    pthread_once pthread_mutex_(init|lock|trylock|unlock|destroy)
"""
# A stream does nothing by itself. The function that it is given to is judged.
_VARIABLES = "stdin stdout stderr signgam in6addr_(any|loopback)"
_LISTS = (_ROUNDING_AND_FLAGS, _COMPILER_HELPERS, _TEXT, _FORTIFIED, _DATES, _OTHERS, _VARIABLES)
_HARMLESS = re.compile(
    "|".join([f"({'|'.join(_MATHEMATICS.split())}){_PRECISION}", *" ".join(_LISTS).split()])
)


def may_reach_outside(name: str) -> bool:
    return not _HARMLESS.fullmatch(name)


def danger_of(name: str) -> str:
    return (
        f"{name} may reach outside the call: secrets can then leave the enclave, "
        "and the result can depend on more than the arguments"
    )


def outside_uses(manifest: Mapping[str, Any]) -> list[tuple[str, int, str]]:
    """The file, the line and the name of each."""
    if "outside" in manifest:
        return sorted({(use["file"], use["line"], use["name"]) for use in manifest["outside"]})
    # An older pack lists only its calls of functions with no model.
    calls = [(manifest["sites"][call["site"]], call["name"]) for call in manifest["externals"]]
    return sorted({(file, line, name) for (_, file, line, *_), name in calls if may_reach_outside(name)})


def outside_warnings(manifest: Mapping[str, Any]) -> list[str]:
    return [f"{file}:{line}: {danger_of(name)}" for file, line, name in outside_uses(manifest)]
