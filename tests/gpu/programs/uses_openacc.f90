! Waits that OpenACC's runtime inserts. For the marks, see tests/marks.py.
module acc_steps
  implicit none
contains
  subroutine relax(a, n)
    integer, value :: n
    real :: a(n)
    integer :: i, k
    !$acc parallel loop present(a)  ! finds: needless-sync, async
    do i = 1, n
      !$acc loop seq
      do k = 1, 1000000
        a(i) = a(i) * 0.999 + 1.0
      end do
    end do
  end subroutine

  subroutine relax_async(a, n)
    integer, value :: n
    real :: a(n)
    integer :: i, k
    !$acc parallel loop async(1) present(a)
    do i = 1, n
      !$acc loop seq
      do k = 1, 1000000
        a(i) = a(i) * 0.999 + 1.0
      end do
    end do
  end subroutine
end module

program uses_openacc
  use acc_steps
  use whywait
  implicit none
  real :: a(2048) = 0
  integer :: step

  !$acc data copy(a)
  do step = 1, 3
    call relax(a, size(a))
  end do
  do step = 1, 3
    call relax_async(a, size(a))
    !$acc wait  ! finds: sync
  end do
  call whywait_no_wait_begin()
  !$acc update self(a)  ! finds: no-wait-violated
  call whywait_end()
  !$acc end data
  print *, a(1)
end program
