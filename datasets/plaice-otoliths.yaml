name: plaice-otoliths
version: 1
title: Otoliths of 55 plaice, aged 1 to 12 years by the readers of ICES exchanges
kind: real
licence: None stated
citation: >-
  Photographs and modal ages from ICES SmartDots exchanges, as gathered in
  github.com/panagiotidi/smartDots
counts: {samples: 55, specimens: 55}
note: >-
  There are no fish ids, so each image counts as one fish. Most come from one exchange and show
  both otoliths. The age is read from the file name, which no model sees. The design of zones
  was fixed on herring; it and ten variants, none better, were tried on these fish before this row.
adapter: smartdots-names
cross_validate: true
base_url: https://raw.githubusercontent.com/panagiotidi/smartDots/7cca8993efab835326c4aeb43089e51b41891709/data/original_all_accordance
files:
  - {path: Pleuronectes platessa_10_2019_255_4bfa5e38-6795-4df1-a64e-452698483c65.jpg, sha256: da0b8267f413e1524319cba89d5f75da59c108a10d1798f4c3a99aa1623aa5b7}
  - {path: Pleuronectes platessa_11_2019_255_dc296f97-af20-49b6-9614-1f00bbea5665.jpg, sha256: 541a33ee45e790b4755c262ecb7096ee1d4793e19cba42d0b3c74c4ea37ee7c3}
  - {path: Pleuronectes platessa_12_2019_255_9abf47d1-b1af-4c4f-9bf8-60411cc84ba2.jpg, sha256: c5a03d2a37b5c4065524456ab87c41df87d5816b4faf1b62954d4b1a8fddf0bd}
  - {path: Pleuronectes platessa_1_2020_281_8174764f-bf96-47fd-b954-b01c5ca4838d.jpg, sha256: cdbb29094cf7f2f1d9bed92892d8f8319fe7daab6aaa425a55925ef77f1d64f1}
  - {path: Pleuronectes platessa_2_2018_94_94_7641064.jpg, sha256: bbb4b8b451350258d590ca1bd791e2410ebef2e4edd94143ce50d0eca1fcbde8}
  - {path: Pleuronectes platessa_2_2019_255_7d40cdd8-8157-416c-a863-1bb3803558d1.jpg, sha256: 02240ea22cb1614896ddab9f3576b7dca4a3972651512866b76bb80e0f876fea}
  - {path: Pleuronectes platessa_3_2018_159_cbba951c-250d-432b-a105-be070ca7295f.jpg, sha256: 78db8206f051c85318c73e9112b3ba2ef9d6e2d9a612431f9add658a99f884ed}
  - {path: Pleuronectes platessa_3_2018_94_94_7365973.jpg, sha256: c7872b3961efb164eb980ae20d78290dfaeb2ad2d983e0eaa0daab54314cce3d}
  - {path: Pleuronectes platessa_3_2019_255_320f5aab-b2c4-4f29-a7c4-afe2e3b7d4d7.jpg, sha256: ca93ad8fb4285c2e858c8bd93d99be11178f1afdb164db7055e7a8301da4f52c}
  - {path: Pleuronectes platessa_3_2019_255_7d2fc85e-125c-4a05-9a4d-979c57f723de.jpg, sha256: 342d963fbc9d79774bdd7ab2d744823ab9033611fbf4c827e6495739bdb47760}
  - {path: Pleuronectes platessa_3_2019_255_833629ad-b7c6-4544-a42f-f0f3277b6bb1.jpg, sha256: 837bc7b927f6dbb18280bc2b45546face937712c06b47b98795ed6f5e998edbf}
  - {path: Pleuronectes platessa_3_2019_255_af035d29-1879-4e73-91cc-71b1686eb9fb.jpg, sha256: a157abe0c00da28d163725565a0b3c69d2d944c620802a3a4ed0fa711cdff49f}
  - {path: Pleuronectes platessa_3_2019_255_f98e9e1a-0a60-4b84-ba09-3aa1267af99a.jpg, sha256: 5eb8f501e4b0f7a2af25e493784a017dac90eaa19a02914afa6493f3659f2ef0}
  - {path: Pleuronectes platessa_3_2019_255_fb3063a5-0e76-4720-b549-fe62915ae357.jpg, sha256: 1804429ba1b8ac83223082fc1af5f35e4be6c350cddeb4df72e58bad0010191e}
  - {path: Pleuronectes platessa_3_2022_488_f38507ee-6662-42c7-88b2-2e12410e93c5.jpg, sha256: 69652995e274b7d654aeac4f05842f35f439fe1ba52c6282c0332b405646aa94}
  - {path: Pleuronectes platessa_4_2019_255_276c44ef-634d-44bc-893d-26866de8cfd3.jpg, sha256: e6e832cf7999bb806e7ce21e021c9ae986227f74a9393cd686b5df6ff453431b}
  - {path: Pleuronectes platessa_4_2019_255_29de0def-f79e-4141-bd1c-3e6ed192bf6c.jpg, sha256: 38c91bdf33fd41a3e07837debbafb527a446c23ca6ec154724f01ff29658c31c}
  - {path: Pleuronectes platessa_4_2019_255_3146c8b7-8af5-4f9e-8cbc-57a47c757ee6.jpg, sha256: 555da95097b4d9b6553746cd00568fd34b8902f5be65ce5d7805f62656ed56de}
  - {path: Pleuronectes platessa_4_2019_255_49786e86-a9bf-4204-b3ea-a681bf7dea4c.jpg, sha256: 9d2bb7ab03decbc850bcba6042f33d89003167320ed56608c81ba3418347d8e4}
  - {path: Pleuronectes platessa_4_2019_255_572d251f-12fe-4cb2-91be-31b5ec3a4216.jpg, sha256: 81702dfbc9b13487a9dbbe4523b31af66006941d784be282576c66d2086274cd}
  - {path: Pleuronectes platessa_4_2019_255_9e15c573-fcff-4b53-aa53-62a54ddecb38.jpg, sha256: e2eec9165f9087a6afa95da5c99de92082e31e8876d274bc5ae47e63c7862151}
  - {path: Pleuronectes platessa_4_2019_255_e88ce904-fd4f-4e3e-baaa-a8f6a1c4a87b.jpg, sha256: f1d7f37412c4a530d30a4484ecf17ab19d30e6f9fd5d8104407fc2282e77a9f6}
  - {path: Pleuronectes platessa_4_2019_255_fa5bde1d-424a-4aea-a692-8b618a80b62e.jpg, sha256: e8a7442ac954b115b3923273535d4fbe308738fddd988f4af020c595ebfa3822}
  - {path: Pleuronectes platessa_5_2019_255_0753575d-3d3c-4924-b1c9-31ef38f6e167.jpg, sha256: dc8bfeadcf4362ad3c0016c576e95893054c83c3075db02ae904bcce936f8774}
  - {path: Pleuronectes platessa_5_2019_255_0d1fbaee-eb78-40b0-8831-baa6f9d57308.jpg, sha256: 45d9f466448f5b0b437876d892c9dbc122f87afb1e546eefd10f84b9b2c44bef}
  - {path: Pleuronectes platessa_5_2019_255_37a50306-6af0-4040-9083-211e473b7e6a.jpg, sha256: f43670f8a011ef9ec92759dd76c509f8bafa794d957d64de7e94d50ae9e22479}
  - {path: Pleuronectes platessa_5_2019_255_6e8045d6-5cb0-42e6-9ef6-6b5f0358115c.jpg, sha256: 8146bad9e9aba6978ecf0fd55bf3d77917387593d890b4af77e1d34c82aaf54b}
  - {path: Pleuronectes platessa_5_2019_255_762f3cd5-d173-4a03-8333-d27987e1f1fc.jpg, sha256: b9916f5524d19e4a780eb9a34f175c3eca18668db4c1a20bdb51e137003b021b}
  - {path: Pleuronectes platessa_5_2019_255_82736c19-0137-4c9b-a6c2-7664cd44b4fa.jpg, sha256: a404e9642191573af920ddd164feec4e72fbf467107323ba5200c8f0cbb87707}
  - {path: Pleuronectes platessa_5_2019_255_ac9de1b7-4088-486d-8f8a-1ad265e78b84.jpg, sha256: b498e44f5ec85a3625f8afd298f9da2ed94c03028bf7986b790c89b9a43c9da0}
  - {path: Pleuronectes platessa_5_2019_255_b6ddd12b-ccaf-4c2b-bb23-acd0b618ba6f.jpg, sha256: 9d1dadc7953674c2b3308aa69a6fea14bb088cfbf2942300d45965d5bc582b6f}
  - {path: Pleuronectes platessa_5_2019_255_c0c02dc8-67c0-43b8-a026-e5689fbf1c95.jpg, sha256: 6f649cf066b2a965834f86b0c62a52b584f2dc14846b9bb502fe5477f071db78}
  - {path: Pleuronectes platessa_5_2019_255_c16827c1-671b-4380-b45e-d54ff37f73d9.jpg, sha256: 95eee118ee07809330ef2620751f99269a643805a0afce534b0b56c8469cf7e0}
  - {path: Pleuronectes platessa_5_2019_255_fc2c4c72-7080-4176-9909-0e64c6f1b57a.jpg, sha256: 5aae68330f39e9b3459694d550f5232284ebee8de42ca36ec28c77f38d3f45e7}
  - {path: Pleuronectes platessa_5_2020_281_ce4dd0a8-132b-4c43-8b33-cf7035ea9b99.jpg, sha256: ee54f0e9f77fe723db700b15b29e84b8a24ac0c7122a3633f102340bd3e8cc6f}
  - {path: Pleuronectes platessa_6_2019_255_062f57e0-f93d-467c-9455-700325c9e4f7.jpg, sha256: ec7fa28c39d08d160313ecfc88700f4ad322ed7393c6b67b914493222d0be615}
  - {path: Pleuronectes platessa_6_2019_255_347380e5-9774-4475-97b7-beaff2b992bb.jpg, sha256: 5636c6e4eab219814976441ca42a8e995e9b0469ec176ccb84ecd9d03ca8d23c}
  - {path: Pleuronectes platessa_6_2019_255_34a76dd7-4ba8-4b9f-be65-1b1709cef2bb.jpg, sha256: 1c4f11fd66c84e3d20f5d78479d5e0a4fdeed827b3aad35a502c5aa6463fb297}
  - {path: Pleuronectes platessa_6_2019_255_7730f48c-36e6-4896-b4f1-136bb5759183.jpg, sha256: 718624c8f0dadebd62acb712b7c90538d177affef3e7a7d89fdacc0f59eeb0fd}
  - {path: Pleuronectes platessa_6_2019_255_da3343a0-b3ca-46bf-8ce1-c6ad5f3c9543.jpg, sha256: 0124298cc6e754bb51dca1c28ca4300321fafb9a44798ac287a69fcb4fde64ee}
  - {path: Pleuronectes platessa_6_2019_255_fa109948-56cf-482e-975f-9299396e4fe0.jpg, sha256: 412e9f8e1f25ef50316d76c7348d66537528215fdca7eb57651d93dfb53a709f}
  - {path: Pleuronectes platessa_6_2019_255_fec9491b-387b-405f-ac32-493a657f569d.jpg, sha256: cdffde0badfcfee214548e9e89dc8ef4f98bb8af21b08c2c3672231c3abfcb86}
  - {path: Pleuronectes platessa_7_2019_255_0b27d3a4-b71c-4f13-b40d-a7501b2508b5.jpg, sha256: 14b01d0a36279cb93012bc52491f85cf1453c0d7176e65ef8b9c29ce684d4052}
  - {path: Pleuronectes platessa_7_2019_255_1506d95a-b047-4458-9151-51117c3e7279.jpg, sha256: d7cea76e64bac8717481299c78691603f9a2fca44a558d0b13f3b9836f8cc8a7}
  - {path: Pleuronectes platessa_7_2019_255_4c819592-295a-4e6a-85b6-99b4bf7cdac6.jpg, sha256: 9e489711ce7fb0186ede6de9c146172f914c0a26fe7a396a63ec361c94bc1349}
  - {path: Pleuronectes platessa_7_2019_255_86e4b9b4-9a9d-4497-b3ef-8af5382bed12.jpg, sha256: 644860a3f995f832791621669b36949c4af40787d24c7a9eba6b5e9538837982}
  - {path: Pleuronectes platessa_7_2019_255_a8bb2b8a-0f4e-4d58-8242-a58770bd4826.jpg, sha256: f681c1885673183f6e1c613d41db8ea3090c37f81e26ee918aa4b512f59d7a08}
  - {path: Pleuronectes platessa_7_2019_255_aad02d75-d489-4e2b-9650-ceb38968608b.jpg, sha256: 36a97a3b55cc83f33d296999d4ef4e4d8fb502d86b240565bef50f806445149b}
  - {path: Pleuronectes platessa_8_2019_255_2eafa067-c9e1-47fb-8ef0-d39c47e99aab.jpg, sha256: 364eda67909db74a8d9444652e6b6bf90bd8c7a9afa93ef9e3265495ff1c4673}
  - {path: Pleuronectes platessa_8_2019_255_41a75d22-198f-44c4-aea2-734139cdd106.jpg, sha256: d83bb7f06ad27d07a382f17b53b62ef005c3377d23ace07c60e8dfc519e229ef}
  - {path: Pleuronectes platessa_8_2019_255_5e44ea0b-98a0-44c8-ac91-fbc561504533.jpg, sha256: 806402f23c5a7274f802c89de734eeb587a89f8e6d7728f7f5231c25ef5b6a3e}
  - {path: Pleuronectes platessa_8_2019_255_73f9b847-7e42-4767-8953-c0b01a8d1a26.jpg, sha256: a1ed4e3bae0fb3ee7a1aa5d1651112bf5e02ebfd0826520b2610b335d0578462}
  - {path: Pleuronectes platessa_8_2019_255_f957d4a7-0daf-4f1c-a5ce-904f9fd95960.jpg, sha256: eabeefb145811a4b75b89c9e206e1efd81c175e23bb0522cb1b158ea90e57281}
  - {path: Pleuronectes platessa_9_2019_255_554f3b2d-872c-44a8-b2a1-d36c40181ca3.jpg, sha256: 92b03fac32c6223d14c2e7756bf783567a3b9549374cf60bfc88e08e49799b5c}
  - {path: Pleuronectes platessa_9_2019_255_e3cef026-5a94-4409-abe1-92dc10b0d228.jpg, sha256: 05d3bfcdb4cdb066ab82e796779cd020448d6b7c0d630c2b425c65a2ec3b2997}
