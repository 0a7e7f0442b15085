! Fortran types for test_layout_verb.py.
module physics
    type :: cell
        integer :: id
        real(8) :: flux(-1:1, 2)
        character(len=5) :: label
        complex(4) :: phase
    end type

    type :: grid
        integer :: n
        real(8), allocatable :: values(:)
        type(cell) :: corner
    end type

    type(grid) :: mesh
end module
