! Regions for Fortran. hodo.mod is this file compiled by gfortran; another compiler must make its own.
module hodo
  interface
    subroutine hodo_region_begin(name)
      character(*), intent(in) :: name
    end subroutine
    subroutine hodo_region_end(name, items)
      use, intrinsic :: iso_fortran_env, only: int64
      character(*), intent(in) :: name
      integer(int64), intent(in), optional :: items
    end subroutine
    subroutine hodo_regions_pause() bind(c)
    end subroutine
    subroutine hodo_regions_resume() bind(c)
    end subroutine
  end interface
end module
