"""Xilinx's 7-series primitives and XPM memories, for cores that instantiate them.

A front end reads `declarations`, so that each instance stays a cell for Xilinx targets.
`with_models` puts behaviour behind those cells for simulation and for other families.
"""

from kyberbench.harness.hdl.primitives.catalogue import PRIMITIVES as PRIMITIVES
from kyberbench.harness.hdl.primitives.catalogue import declarations as declarations
from kyberbench.harness.hdl.primitives.cells import used_primitives as used_primitives
from kyberbench.harness.hdl.primitives.models import with_models as with_models
from kyberbench.harness.hdl.primitives.xpm import XPM_MEMORIES as XPM_MEMORIES
from kyberbench.harness.hdl.primitives.xpm import xpm_source as xpm_source
