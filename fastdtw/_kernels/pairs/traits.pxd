include "traits.pxi"
