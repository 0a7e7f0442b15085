! Waits that OpenMP's runtime inserts. For the marks, see tests/marks.py.
module omp_steps
  implicit none
contains
  subroutine relax(a, n)
    integer, value :: n
    real :: a(n)
    integer :: i, k
    !$omp target teams distribute parallel do map(a)  ! finds: needless-sync, nowait
    do i = 1, n
      do k = 1, 200000
        a(i) = a(i) * 0.999 + 1.0
      end do
    end do
  end subroutine
end module

program uses_openmp
  use omp_steps
  implicit none
  real :: a(2048) = 0
  integer :: step

  do step = 1, 3
    call relax(a, size(a))
  end do
  !$omp target data map(a)
  do step = 1, 3
    call relax(a, size(a))
  end do
  !$omp end target data
  print *, a(1)
end program
