"""Random HLSL kernels whose every result is defined, and exact on any device."""

import random

THREADS = 12
OUTPUTS = 8

_INTEGERS = {"int": 32, "uint": 32, "int16_t": 16, "uint16_t": 16, "int64_t": 64, "uint64_t": 64}
_FLOATS = ("half", "float", "double")
_TYPES = (*_INTEGERS, *_FLOATS)


class Generator:
    """Variables are vectors of two. Floats hold small whole numbers, so that no rounding can differ."""

    def __init__(self, seed, *, waves):
        self.random, self.waves, self.loops = random.Random(seed), waves, 0
        self.variables = {f"v{n}": self.random.choice(_TYPES) for n in range(OUTPUTS - 2)}

    def convert(self, text, source, target):
        if source in _FLOATS:
            # DXC would turn a bare uint2(int2(x)) into one conversion, which is undefined for a negative x.
            text = f"(int2({text}) ^ 1)"
        return f"{target}2(int2({text} & 31) - 16)" if target in _FLOATS else f"{target}2({text})"

    def expression(self, type, depth):
        choice = self.random.choice
        if depth == 0:
            name = choice(list(self.variables))
            return choice([self.convert(f"{name}.{choice(['xy', 'yx', 'xx'])}", self.variables[name], type)] * 3 + [
                f"{type}2({self.random.randrange(16)}, t)"
            ])  # fmt: skip
        a, b = self.expression(type, depth - 1), self.expression(type, depth - 1)
        if type in _FLOATS:
            exact = choice(
                [f"{a} + {b}", f"{a} * {b}", f"{a} - {b}", f"min({a}, {b})", f"abs({a})", f"dot({a}, {b}).xx"]
            )
            return self.convert(f"({exact})", type, type)
        bits = _INTEGERS[type]
        options = [f"({a} {operator} {b})" for operator in "+-*&|^"] + [
            f"({a} {choice(['<<', '>>'])} ({b} & {bits - 1}))",
            f"({a} / (({b} & 63) + 1))",
            f"(({a} & 4095) % (({b} & 63) + 1))",
            f"{choice(['min', 'max'])}({a}, {b})",
            f"select({a} < {b}, ~{a}, {b})",
            self.convert(f"helper(uint2({a}), t)", "uint", type),
            self.convert(f"table[uint({a}.x) % 3].xx", "uint", type),
        ]
        return f"{type}2({choice(options)})"

    def condition(self):
        type = self.random.choice(_TYPES)
        a, b = self.expression(type, 1), self.expression(type, 0)
        return self.random.choice([f"any({a} < {b})", f"all({a} >= {b})", f"(uint({a}.x != {b}.y) + t) % 3 == 0"])

    def wave(self):
        value = f"{self.expression('uint', 1)}.x"
        names = ["ActiveSum", "PrefixSum", "ActiveMax", "ActiveBitXor", "ReadLaneFirst"]
        votes = [f"{name}({self.condition()})" for name in ("ActiveCountBits", "PrefixCountBits", "ActiveAnyTrue")]
        return "Wave" + self.random.choice([*(f"{name}({value})" for name in names), *votes, "IsFirstLane()"])

    def statement(self, depth, in_loop):
        kind = self.random.choice(
            ["assign", "assign", "table", "wave", "leave", *(["if", "if", "loop", "switch"] * bool(depth))]
        )
        if kind == "table":
            return f"table[{self.expression('uint', 0)}.y % 3] += {self.expression('uint', 1)}.x;"
        if kind == "wave" and self.waves:
            return f"trail = trail * 31 + {self.wave()};"
        if kind == "leave":
            return f"if ({self.condition()}) {self.random.choice(['break', 'continue']) if in_loop else 'trail++'};"
        if kind == "if":
            return f"if ({self.condition()}) {self.block(depth - 1, in_loop)} else {self.block(depth - 1, in_loop)}"
        if kind == "loop":
            self.loops += 1
            n = f"n{self.loops}"
            return f"for (uint {n} = 0; {n} < (t + {self.loops}) % 5; {n}++) {self.block(depth - 1, True)}"
        if kind == "switch":
            # Whether lanes that fall through meet the others is up to the implementation.
            ends = ["break;"] if self.waves else ["break;", ""]
            cases = [
                f"{label}: {self.block(depth - 1, False)} {self.random.choice(ends)}" for label in ("case 0", "case 2")
            ]
            return (
                f"switch (int({self.expression('uint', 0)}.x % 3)) {{ {' '.join(cases)} default: trail += 7; break; }}"
            )
        name = self.random.choice(list(self.variables))
        return f"{name} = {self.expression(self.variables[name], 2)};"

    def block(self, depth, in_loop, length=2):
        return "{\n" + "\n".join(self.statement(depth, in_loop) for _ in range(length)) + "\n}"

    def source(self):
        variables = self.variables.items()
        loads = [
            f"{t}2 {v} = {self.convert(f'In[(i + {n}) % 24]', 'uint64_t', t)};" for n, (v, t) in enumerate(variables)
        ]
        results = [self.convert(name, type, "uint64_t") for name, type in variables] + [
            "uint2(table[0], table[1] ^ table[2])",
            "trail",
        ]
        stores = [f"Out[i * {OUTPUTS} + {n}] = {result};" for n, result in enumerate(results)]
        return f"""
            [[vk::binding(0)]] RWStructuredBuffer<uint64_t2> In;
            [[vk::binding(1)]] RWStructuredBuffer<uint64_t2> Out;
            [noinline] uint2 helper(uint2 x, uint t) {{
              for (uint n = 0; n < t % 4; n++) {{ if (x.x % 5 == n) return x.yx; x = x * 3 + n; }}
              return x;
            }}
            [numthreads({THREADS}, 1, 1)] void main(uint i : SV_DispatchThreadID, uint t : SV_GroupIndex) {{
              uint table[3] = {{1, t, 5}}, trail = i;
              {" ".join(loads)}
              {self.block(3, False, 4)}
              if (trail % 7 == 3) return;
              {self.block(1, False)}
              {" ".join(stores)}
            }}"""
