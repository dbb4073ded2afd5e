"""All that touches the insides of Numba or LLVM. Nothing else in the package reaches round it.

Those insides move between releases, and a hook that Numba no longer calls would give wrong code
in silence. So importing this package refuses a Numba that it was not written for.
"""

import importlib
import pkgutil

import numba

NUMBA_RELEASE = "0.68"  # pyproject.toml asks for the same.

# What we override, or first use while compiling: importing our modules would not miss these.
_INSIDES = {
    "caching:NullCache": "load_overload save_overload",
    "codegen:JITCodeLibrary": "add_linking_library finalize _finalize_dynamic_globals "
    "_get_module_for_linking _optimize_final_module _optimize_functions",
    "codegen:JITCPUCodegen": "_create_empty_module _module_pass_manager _pass_builder magic_tuple",
    "compiler:CompileResult": "_rebuild _reduce",
    "compiler:CompilerBase": "define_pipelines",
    "lowering:Lower": "_cast_var lower_binop lower_getitem lower_setitem post_lower",
    "registry:CPUDispatcher": "_numba_type_ compile get_call_template",
    "typed_passes:NativeLowering": "lowering_class run_pass",
    "typed_passes:PreLowerStripPhis": "_strip_phi_nodes",
}


def _check_numba() -> None:
    refusal = (
        f"driftswarm works with Numba {NUMBA_RELEASE}.x, and cannot compile with this Numba "
        f'{numba.__version__}. Run: pip install --force-reinstall "numba=={NUMBA_RELEASE}.*"'
    )
    if not numba.__version__.startswith(f"{NUMBA_RELEASE}."):
        raise ImportError(refusal)
    try:
        for owner, names in _INSIDES.items():
            for name in names.split():
                pkgutil.resolve_name(f"numba.core.{owner}.{name}")
        importlib.import_module(f"{__name__}.lanes")  # It imports the rest.
    except (ImportError, AttributeError, TypeError) as error:
        raise ImportError(f"{refusal} ({error})") from error


_check_numba()
