staging:
    k3s-token: ENC[AES256_GCM,data:s4NxoVn+f9l5PoNI1YcJERIs80HJyikzkw==,iv:Eni87LnXiiMJ/S3JteeLdFhT+bvvHF3rLOExgui/ius=,tag:kuwrMFTjqLvnhnod4w7c+g==,type:str]
production:
    k3s-token: ENC[AES256_GCM,data:2pjLaOQ6H1YNML1Ys4fMvCDiEAFwxihQMAGBhQ==,iv:isCzb/EiGDs4I0QlYyWN2Zd7D7Pm9cRsRvGN+9bK/PQ=,tag:6/EJDf+iv1sf0EzAaX6iMg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBmdGRYbEtnNFJ4a2R6dWQv
            OTBhUGVZTWRKT1I4NW5veko2d1diNmc2YVZZCmkwTUxDZWgxTDdtYlBKckpaejlT
            RXVISGcxVytjemlmUWtmOEZyOFBHeFkKLS0tIEdzcVVGY1huWk5qdkhXSktEU0xL
            T1h1K3Y3c0lPNGFBMXhhUjhZN2lYMmMKA/gqfb43wJP1tWPeGLSx20AFyQH1api3
            Uy7DWyAOklc3Pqbu36jPi/KhfYBrl1F9wgqsmYgcl4x8UHLLcxEBMw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gvr0ezc50t4eltt68gxhvk49d95xwx9arn95u00awkrt2e7g3gdqm6lr94
    lastmodified: "2026-12-26T09:38:21Z"
    mac: ENC[AES256_GCM,data:Qj0yAesnb5eM8OKxI8rMtauGCosHdk+eSmIq20oe8UwC+gqxvRv/vKqFzfSCK6X11ukzgFl2GALFdytjK4Yu8KUe3ETgSu/8qEkoqMo/CPP8xp2Vw8I7qJCWqF+7egmZ6GOMIcMcltbPpk01lQaClg17xbQ4n0K35M/6PAdjWfU=,iv:BUyE4TKtoB40JV1B0LQF+7FVdDewTc3x4svfbgJSxIY=,tag:27n5gWCToNH35TRyJE4eqA==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
